#include "server/rpc/connections.h"

#include <fcntl.h>
#include <linux/tcp.h>
#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "re2/re2.h"

namespace gfxdepot::server {
namespace {

constexpr absl::Duration kIdleTime = absl::Seconds(30);
constexpr absl::Duration kTimeInCrowd = absl::Seconds(3);

// 0 for what is no socket.
uint64_t CookieOf(int socket) {
  uint64_t cookie = 0;
  socklen_t size = sizeof cookie;
  getsockopt(socket, SOL_SOCKET, SO_COOKIE, &cookie, &size);
  return cookie;
}

std::optional<std::string> NameOf(int socket) {
  sockaddr_storage storage = {};
  auto* const address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (getpeername(socket, address, &size) != 0 ||
      getnameinfo(address, size, host.data(), host.size(), port.data(),
                  port.size(), NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    return std::nullopt;
  }
  absl::string_view text = host.data();
  if (text.find('.') != absl::string_view::npos) {
    text = absl::StripPrefix(text, "::ffff:");
  }
  return absl::StrCat(text.substr(0, text.find('%')), ":", port.data());
}

}  // namespace

std::string ConnectionOf(absl::string_view peer) {
  std::string name(peer.substr(peer.find(':') + 1));
  if (name.find('%') == std::string::npos) return name;
  // The brackets around an IPv6 address, and its zone.
  static const RE2* const kEscapes = new RE2("%5B|(%25[^%]*)?%5D");
  RE2::GlobalReplace(&name, *kEscapes, "");
  return name;
}

bool Connections::Add(int socket, absl::Time now) {
  const std::optional<std::string> name = NameOf(socket);
  if (!name) return false;
  const absl::MutexLock lock(&mutex_);
  if (const auto old = names_.find(socket); old != names_.end()) {
    Forget(std::string(old->second));
  }
  if (const auto twin = sockets_.find(*name); twin != sockets_.end()) {
    if (CookieOf(twin->second.number) == twin->second.cookie) return false;
    Forget(*name);
  }
  sockets_[*name] = {socket, CookieOf(socket)};
  names_[socket] = *name;
  strangers_[*name] = {now, now};
  return true;
}

void Connections::NoteToken(const std::string& name) {
  const absl::MutexLock lock(&mutex_);
  strangers_.erase(name);
}

void Connections::NoteActive(const std::string& name, absl::Time now) {
  const absl::MutexLock lock(&mutex_);
  const auto stranger = strangers_.find(name);
  if (stranger != strangers_.end()) stranger->second.last_active = now;
}

std::optional<uint64_t> Connections::BytesReceived(
    const std::string& name) const {
  const absl::MutexLock lock(&mutex_);
  const auto found = sockets_.find(name);
  if (found == sockets_.end()) return std::nullopt;
  const auto& [number, cookie] = found->second;
  tcp_info info = {};
  socklen_t size = sizeof info;
  if (getsockopt(number, IPPROTO_TCP, TCP_INFO, &info, &size) != 0 ||
      CookieOf(number) != cookie) {
    return std::nullopt;
  }
  return uint64_t{info.tcpi_bytes_received};
}

void Connections::CloseStrangers(absl::Time now, bool short_of_files) {
  const absl::MutexLock lock(&mutex_);
  const bool crowded = short_of_files || strangers_.size() > kCrowd;
  std::vector<std::string> gone;
  for (const auto& [name, stranger] : strangers_) {
    const auto& [number, cookie] = sockets_.at(name);
    if (CookieOf(number) != cookie) {
      gone.push_back(name);
    } else if (crowded ? now - stranger.arrival > kTimeInCrowd
                       : now - stranger.last_active > kIdleTime) {
      // A copy cannot be closed and become another socket under our hands.
      const int copy = fcntl(number, F_DUPFD_CLOEXEC, 0);
      if (copy < 0) continue;
      if (CookieOf(copy) == cookie) shutdown(copy, SHUT_RDWR);
      close(copy);
    }
  }
  for (const std::string& name : gone) Forget(name);
}

size_t Connections::strangers() const {
  const absl::MutexLock lock(&mutex_);
  return strangers_.size();
}

void Connections::Forget(const std::string& name) {
  names_.erase(sockets_.at(name).number);
  sockets_.erase(name);
  strangers_.erase(name);
}

}  // namespace gfxdepot::server
