#include "tests/client/relay.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <chrono>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "os/error_posix.h"

namespace gfxdepot::tests {
namespace {

constexpr char kLoopback[] = "127.0.0.1:";

sockaddr_in Loopback(int port) {
  return {.sin_family = AF_INET,
          .sin_port = htons(port),
          .sin_addr = {htonl(INADDR_LOOPBACK)},
          .sin_zero = {}};
}

int NewSocket() { return socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0); }

bool AnswerConnect(int client) {
  std::string request;
  while (!request.ends_with("\r\n\r\n")) {
    char next = 0;
    if (recv(client, &next, 1, 0) != 1) return false;
    request += next;
  }
  constexpr absl::string_view kAnswer = "HTTP/1.1 200 OK\r\n\r\n";
  return request.starts_with("CONNECT ") &&
         send(client, kAnswer.data(), kAnswer.size(), MSG_NOSIGNAL) > 0;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Relay>> Relay::Start(const std::string& server,
                                                    bool as_proxy) {
  absl::string_view digits = server;
  int server_port = 0;
  if (!absl::ConsumePrefix(&digits, kLoopback) ||
      !absl::SimpleAtoi(digits, &server_port)) {
    return absl::InvalidArgumentError(server + " is not a loopback port");
  }
  const int listener = NewSocket();
  sockaddr_in own = Loopback(0);
  auto* generic = reinterpret_cast<sockaddr*>(&own);
  socklen_t size = sizeof own;
  if (bind(listener, generic, size) != 0 || listen(listener, 64) != 0 ||
      getsockname(listener, generic, &size) != 0) {
    absl::Status failure = SystemError("cannot listen");
    close(listener);
    return failure;
  }
  return std::make_unique<Relay>(listener, ntohs(own.sin_port), server_port,
                                 as_proxy);
}

Relay::Relay(int listener, int port, int server_port, bool as_proxy)
    : listener_(listener),
      port_(port),
      server_port_(server_port),
      as_proxy_(as_proxy),
      acceptor_([this] { Accept(); }) {}

Relay::~Relay() {
  shutdown(listener_, SHUT_RDWR);
  acceptor_.join();
  close(listener_);
  Cut();
  for (Pair& pair : pairs_) {
    pair.up.join();
    pair.down.join();
  }
}

std::string Relay::address() const { return absl::StrCat(kLoopback, port_); }

uint64_t Relay::bytes() {
  const std::lock_guard lock(mutex_);
  return bytes_;
}

void Relay::HoldAfter(uint64_t more_bytes) {
  const std::lock_guard lock(mutex_);
  hold_at_ = bytes_ + more_bytes;
}

bool Relay::AwaitHold() {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, std::chrono::minutes(2),
                           [this] { return bytes_ >= hold_at_; });
}

void Relay::CutForGood() {
  {
    const std::lock_guard lock(mutex_);
    gone_ = true;
  }
  Cut();
}

void Relay::EndHold(Fate fate, std::optional<uint64_t> next_hold) {
  const std::lock_guard lock(mutex_);
  hold_at_ = next_hold ? bytes_ + *next_hold : kNever;
  for (Pair& pair : pairs_) {
    if (fate != Fate::kFlowing && pair.fate != Fate::kCut) pair.fate = fate;
    if (fate != Fate::kCut || pair.pumps == 0) continue;
    shutdown(pair.client, SHUT_RDWR);
    shutdown(pair.server, SHUT_RDWR);
  }
  changed_.notify_all();
}

void Relay::Accept() {
  const sockaddr_in target = Loopback(server_port_);
  for (int client = 0;
       (client = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
    const int server = NewSocket();
    if ((as_proxy_ && !AnswerConnect(client)) ||
        connect(server, reinterpret_cast<const sockaddr*>(&target),
                sizeof target) != 0) {
      close(server);
      close(client);
      continue;
    }
    const int on = 1;
    setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(server, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    const std::lock_guard lock(mutex_);
    Pair& pair = pairs_.emplace_back(Pair{client, server});
    if (gone_) pair.fate = Fate::kCut;
    pair.up = std::thread([=, this, &pair] { Pump(pair, client, server); });
    pair.down = std::thread([=, this, &pair] { Pump(pair, server, client); });
  }
}

void Relay::Pump(Pair& pair, int from, int to) {
  std::array<char, 64 << 10> buffer{};
  while (true) {
    const ssize_t size = recv(from, buffer.data(), buffer.size(), 0);
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] {
      return pair.fate == Fate::kCut ||
             (pair.fate == Fate::kFlowing && bytes_ < hold_at_);
    });
    if (size <= 0 || pair.fate == Fate::kCut) break;
    bytes_ += size;
    changed_.notify_all();
    lock.unlock();
    if (send(to, buffer.data(), size, MSG_NOSIGNAL) != size) break;
  }
  shutdown(from, SHUT_RDWR);
  shutdown(to, SHUT_RDWR);
  const std::lock_guard lock(mutex_);
  if (--pair.pumps > 0) return;
  // Only this resets the connection. Until then, a peer that has filled its
  // window is left waiting to write.
  close(from);
  close(to);
}

}  // namespace gfxdepot::tests
