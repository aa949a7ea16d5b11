#ifndef GFXDEPOT_SERVER_WEB_CONNECTION_H_
#define GFXDEPOT_SERVER_WEB_CONNECTION_H_

#include <httplib.h>
#include <openssl/ssl.h>

#include <memory>
#include <string>

#include "absl/time/time.h"

namespace gfxdepot::server::web {

// Of a form, as the browser encodes it. Whole rocminfo output for 64 GPUs takes
// a quarter of that.
inline constexpr size_t kMaxFormSize = size_t{2} << 20;

// The IP address at the other end. Empty if the peer is gone.
std::string PeerOf(int socket);

// One accepted socket, which carries one request. cpp-httplib's own streams
// bound neither the size of the headers nor the time that a request may take to
// arrive, so a stranger could hold memory and a thread for ever.
class Connection final : public httplib::Stream {
 public:
  // Takes the socket. `tls` may be null. Every wait ends once the descriptor
  // `stop` is readable.
  Connection(int socket, SSL_CTX* tls, int stop);
  ~Connection() override;

  // Lets a form follow the headers.
  void ExpectBody() { allowance_ += 2 * kMaxFormSize; }

  bool is_readable() const override { return true; }
  bool is_writable() const override { return true; }
  ssize_t read(char* data, size_t size) override;
  ssize_t write(const char* data, size_t size) override;
  void get_remote_ip_and_port(std::string& ip, int& port) const override;
  void get_local_ip_and_port(std::string&, int&) const override {}
  socket_t socket() const override { return socket_; }

 private:
  bool Await(int events, absl::Time deadline) const;
  bool AwaitRetry(absl::Time deadline) const;

  const int socket_;
  const int stop_;
  const absl::Time request_deadline_;
  // The bytes that may still be read.
  size_t allowance_;
  std::unique_ptr<BIO, decltype(&BIO_free_all)> channel_;
};

}  // namespace gfxdepot::server::web

#endif  // GFXDEPOT_SERVER_WEB_CONNECTION_H_
