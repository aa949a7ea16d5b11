#include "server/rpc/connections.h"

#include <fcntl.h>
#include <linux/tcp.h>
#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "re2/re2.h"

namespace gfxdepot::server {
namespace {

constexpr absl::Duration kIdleTime = absl::Seconds(30);
// To take in so much is activity. One piece can outlast kIdleTime on a slow
// link.
constexpr uint64_t kSignOfLife = uint64_t{64} << 10;
// A fleet that reconnects all at once is a crowd too, and a slow one.
constexpr absl::Duration kTimeInCrowd = absl::Seconds(15);
constexpr absl::Duration kTimeInShortage = absl::Seconds(3);
// What a stranger may cost is all that it has ever sent, since gRPC keeps
// unfinished headers of any length, and so much for each open call.
constexpr uint64_t kCostOfCall = uint64_t{32} << 10;
constexpr uint64_t kOrdinaryCost = uint64_t{48} << 10;
constexpr uint64_t kMaxCost = uint64_t{8} << 20;
// Of all together, beyond the ordinary.
constexpr uint64_t kBudget = uint64_t{32} << 20;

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

void Connections::CountCalls(const std::string& name, int change) {
  const absl::MutexLock lock(&mutex_);
  const auto stranger = strangers_.find(name);
  if (stranger == strangers_.end()) return;
  // The call may have been on an earlier connection of that name.
  stranger->second.calls =
      std::max<int64_t>(stranger->second.calls + change, 0);
}

std::optional<uint64_t> Connections::BytesReceived(
    const std::string& name) const {
  const absl::MutexLock lock(&mutex_);
  const auto found = sockets_.find(name);
  if (found == sockets_.end()) return std::nullopt;
  const std::optional<Traffic> traffic = Measure(found->second);
  return traffic ? std::optional(traffic->received) : std::nullopt;
}

void Connections::CloseStrangers(absl::Time now, bool short_of_files) {
  const absl::MutexLock lock(&mutex_);
  absl::Duration lifetime = absl::InfiniteDuration();
  if (strangers_.size() >= kCrowd) lifetime = kTimeInCrowd;
  if (short_of_files) lifetime = kTimeInShortage;
  std::vector<std::string> gone;
  std::vector<std::pair<uint64_t, const Socket*>> costly;
  for (auto& [name, stranger] : strangers_) {
    const Socket& socket = sockets_.at(name);
    const std::optional<Traffic> traffic = Measure(socket);
    if (!traffic) {
      gone.push_back(name);
      continue;
    }
    if (traffic->delivered >= stranger.delivered + kSignOfLife) {
      stranger.delivered = traffic->delivered;
      stranger.last_active = now;
    }
    const uint64_t cost = traffic->received + stranger.calls * kCostOfCall;
    if (cost > kMaxCost || now - stranger.arrival > lifetime ||
        now - stranger.last_active > kIdleTime) {
      Close(socket);
    } else if (cost > kOrdinaryCost) {
      costly.emplace_back(cost - kOrdinaryCost, &socket);
    }
  }
  std::ranges::sort(costly);
  uint64_t total = 0;
  for (const auto& [cost, socket] : costly) {
    total += cost;
    if (total > kBudget) Close(*socket);
  }
  for (const std::string& name : gone) Forget(name);
}

std::optional<Connections::Traffic> Connections::Measure(const Socket& socket) {
  tcp_info info = {};
  socklen_t size = sizeof info;
  if (getsockopt(socket.number, IPPROTO_TCP, TCP_INFO, &info, &size) != 0 ||
      CookieOf(socket.number) != socket.cookie) {
    return std::nullopt;
  }
  return Traffic{info.tcpi_bytes_received, info.tcpi_bytes_acked};
}

void Connections::Close(const Socket& socket) {
  // A copy cannot be closed and become another socket under our hands.
  const int copy = fcntl(socket.number, F_DUPFD_CLOEXEC, 0);
  if (copy < 0) return;
  if (CookieOf(copy) == socket.cookie) {
    // Only a reset reaches a peer that is waiting for room to send.
    const linger reset = {.l_onoff = 1, .l_linger = 0};
    setsockopt(copy, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    shutdown(copy, SHUT_RDWR);
    // gRPC would still take in all that the kernel has for it.
    recv(copy, nullptr, INT_MAX, MSG_TRUNC | MSG_DONTWAIT);
  }
  close(copy);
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
