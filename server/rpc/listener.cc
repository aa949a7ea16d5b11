#include "server/rpc/listener.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/log.h"
#include "base/pause.h"

namespace gfxdepot::server {
namespace {

constexpr absl::Duration kSweepPeriod = absl::Milliseconds(25);
// How long after a shortage of files strangers are still hurried.
constexpr absl::Duration kShortageTime = absl::Seconds(5);

void SetOption(int socket, int level, int name, int value) {
  setsockopt(socket, level, name, &value, sizeof value);
}

int PortOf(int socket) {
  // The port has the same place in both families.
  sockaddr_in6 address = {};
  socklen_t size = sizeof address;
  getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

// A new socket gets the lowest free number, so this one means that few are
// left. Those are for the catalog, the store and the dashboard.
bool IsInReserve(int socket) {
  const int64_t limit = sysconf(_SC_OPEN_MAX);
  return socket >= limit - std::min<int64_t>(limit / 4, 1024);
}

}  // namespace

absl::StatusOr<std::unique_ptr<PortListener>> PortListener::Open(
    const Address& address, Connections& connections, Health& health) {
  auto listener = std::make_unique<PortListener>(connections, health);
  listener->port_ = address.port();
  // Either wildcard means both families, where the machine has both.
  const bool any = address.wildcard();
  absl::Status status = listener->Bind(any ? "::" : address.host());
  if (any && !status.ok()) status = listener->Bind("0.0.0.0");
  if (status.ok()) return listener;
  return absl::FailedPreconditionError(
      absl::StrCat("cannot listen on ", address.text(), ": ", status.message(),
                   "; give another address with --listen"));
}

PortListener::~PortListener() {
  for (const int socket : sockets_) close(socket);
}

absl::Status PortListener::Bind(const std::string& host) {
  addrinfo wanted = {};
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), "0", &wanted, &found)) {
    return absl::NotFoundError(gai_strerror(error));
  }
  std::set<std::string> tried;
  int error = 0;
  for (addrinfo* one = found; one && error != EADDRINUSE; one = one->ai_next) {
    // A hosts file may list an address twice.
    if (!tried.emplace(reinterpret_cast<char*>(one->ai_addr), one->ai_addrlen)
             .second) {
      continue;
    }
    reinterpret_cast<sockaddr_in*>(one->ai_addr)->sin_port = htons(port_);
    const int number =
        socket(one->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (number < 0) {
      error = errno;
      continue;
    }
    SetOption(number, SOL_SOCKET, SO_REUSEADDR, 1);
    if (one->ai_family == AF_INET6) {
      SetOption(number, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    }
    // The kernel lowers the backlog to its own limit.
    if (bind(number, one->ai_addr, one->ai_addrlen) == 0 &&
        listen(number, 1 << 16) == 0) {
      sockets_.push_back(number);
      port_ = PortOf(number);
    } else {
      error = errno;
      close(number);
    }
  }
  freeaddrinfo(found);
  if (!sockets_.empty() && error != EADDRINUSE) return absl::OkStatus();
  return absl::FailedPreconditionError(std::strerror(error));
}

void PortListener::Run(const HandOver& hand_over, const std::stop_token& stop) {
  std::vector<pollfd> watched;
  watched.reserve(sockets_.size());
  for (const int socket : sockets_) watched.push_back({socket, POLLIN, 0});
  // That ends the poll.
  const std::stop_callback wake(stop, [this] {
    for (const int socket : sockets_) shutdown(socket, SHUT_RDWR);
  });
  absl::Time last_sweep = absl::Now();
  while (!stop.stop_requested()) {
    poll(watched.data(), watched.size(),
         absl::ToInt64Milliseconds(kSweepPeriod));
    for (const pollfd& one : watched) {
      if (one.revents != 0 && !AcceptOne(one.fd, hand_over)) {
        Pause(kSweepPeriod, stop);
      }
    }
    const absl::Time now = absl::Now();
    if (absl::AbsDuration(now - last_sweep) >= kSweepPeriod) {
      connections_.CloseStrangers(now, now - last_shortage_ < kShortageTime);
      last_sweep = now;
    }
  }
}

bool PortListener::AcceptOne(int listening, const HandOver& hand_over) {
  // Further ones wait in the kernel.
  if (connections_.strangers() >= Connections::kCrowd) return false;
  const int socket =
      accept4(listening, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (socket < 0) {
    if (errno == EAGAIN || errno == ECONNABORTED || errno == EINTR) return true;
    if (errno == EMFILE || errno == ENFILE) NoteShortage();
    return false;
  }
  const bool full = IsInReserve(socket);
  if (full) NoteShortage();
  if (full || !connections_.Add(socket, absl::Now())) {
    // So the client goes on to another replica at once.
    close(socket);
    return true;
  }
  SetOption(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  hand_over(listening, socket);
  return true;
}

void PortListener::NoteShortage() {
  health_.NoteFull();
  const absl::Time now = absl::Now();
  if (now - std::exchange(last_shortage_, now) < absl::Minutes(1)) return;
  LogWarning(absl::StrCat("connections are turned away, as the limit of ",
                          sysconf(_SC_OPEN_MAX),
                          " open files is near; raise it, or add a replica"));
}

}  // namespace gfxdepot::server
