#include "server/web/connection.h"

#include <netdb.h>
#include <poll.h>

#include <algorithm>
#include <array>

#include "absl/time/clock.h"

namespace gfxdepot::server::web {
namespace {

constexpr size_t kMaxHeaderSize = size_t{64} << 10;
constexpr absl::Duration kRequestTime = absl::Seconds(30);
constexpr absl::Duration kStallTime = absl::Minutes(1);
constexpr absl::Duration kLingerTime = absl::Seconds(1);

}  // namespace

std::string PeerOf(int socket) {
  sockaddr_storage address = {};
  socklen_t size = sizeof(address);
  auto* peer = reinterpret_cast<sockaddr*>(&address);
  std::array<char, NI_MAXHOST> text = {};
  if (getpeername(socket, peer, &size) == 0) {
    getnameinfo(peer, size, text.data(), text.size(), nullptr, 0,
                NI_NUMERICHOST);
  }
  return text.data();
}

Connection::Connection(int socket, SSL_CTX* tls, int stop)
    : socket_(socket),
      stop_(stop),
      request_deadline_(absl::Now() + kRequestTime),
      allowance_(kMaxHeaderSize),
      channel_(BIO_new_socket(socket, BIO_CLOSE), BIO_free_all) {
  BIO_socket_nbio(socket, 1);
  if (tls != nullptr) {
    channel_.reset(
        BIO_push(BIO_new_ssl(tls, /*client=*/0), channel_.release()));
  }
}

// Closing with unread input resets the connection, and the peer would lose the
// answer that says why its request was refused.
Connection::~Connection() {
  BIO_ssl_shutdown(channel_.get());
  shutdown(socket_, SHUT_WR);
  const absl::Time deadline = absl::Now() + kLingerTime;
  std::array<char, 16384> unread;
  while (Await(POLLIN, deadline) &&
         recv(socket_, unread.data(), unread.size(), 0) > 0) {
  }
  ERR_clear_error();
}

bool Connection::Await(int events, absl::Time deadline) const {
  std::array<pollfd, 2> watched = {
      {{socket_, static_cast<int16_t>(events), 0}, {stop_, POLLIN, 0}}};
  const int64_t wait = absl::ToInt64Milliseconds(deadline - absl::Now());
  return wait > 0 && poll(watched.data(), watched.size(), wait) != 0 &&
         watched[1].revents == 0;
}

// TLS may have to write in order to read, and the reverse.
bool Connection::AwaitRetry(absl::Time deadline) const {
  return BIO_should_retry(channel_.get()) &&
         Await(BIO_should_read(channel_.get()) ? POLLIN : POLLOUT, deadline);
}

ssize_t Connection::read(char* data, size_t size) {
  if (allowance_ == 0) return -1;
  size_t count = 0;
  while (BIO_read_ex(channel_.get(), data, std::min(size, allowance_),
                     &count) != 1) {
    if (!AwaitRetry(request_deadline_)) return -1;
  }
  allowance_ -= count;
  return count;
}

ssize_t Connection::write(const char* data, size_t size) {
  for (size_t done = 0; done < size;) {
    size_t count = 0;
    if (BIO_write_ex(channel_.get(), data + done, size - done, &count) == 1) {
      done += count;
    } else if (!AwaitRetry(absl::Now() + kStallTime)) {
      return -1;
    }
  }
  return size;
}

void Connection::get_remote_ip_and_port(std::string& ip, int&) const {
  ip = PeerOf(socket_);
}

}  // namespace gfxdepot::server::web
