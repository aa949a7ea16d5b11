// One try of one call at one address. It is the client's only user of gRPC,
// whose headers are slow to compile; connection.h adds repeats and failover.

#ifndef GFXDEPOT_CLIENT_LINK_H_
#define GFXDEPOT_CLIENT_LINK_H_

#include <cstddef>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "base/address.h"

namespace grpc {
class Channel;
}  // namespace grpc

namespace google::protobuf {
class Message;
}  // namespace google::protobuf

namespace gfxdepot::client {

struct LinkOptions {
  // No TLS, beyond loopback too. On loopback TLS is used only if one of the
  // three PEM texts is given.
  bool plaintext = false;
  // The only authorities to trust. Empty means the system's.
  std::string ca_pem = {};
  std::string certificate_pem = {};
  std::string key_pem = {};
  // A link on which no byte arrives for this long, though asked for, is dead.
  absl::Duration stall_timeout = absl::Minutes(1);
};

// The messages of one call. The method is the one that takes such a request.
struct Exchange {
  // One, unless the method takes a stream.
  std::vector<const google::protobuf::Message*> requests;
  // Each response is read into this, and then `receive`, if there is one, gets
  // its position. Positions start at 0 again when the call is repeated.
  google::protobuf::Message* response;
  std::function<absl::Status(size_t position)> receive = {};
};

// Connects on first use. Thread-safe.
class Link {
 public:
  struct Outcome {
    absl::Status status;
    // The server may have acted on it.
    bool sent = false;
    // The link or the server failed, not the request; `status` is kUnavailable.
    bool interrupted = false;
    // It was interrupted by the stall timeout.
    bool stalled = false;
  };

  Link(Address address, const LinkOptions& options);

  // `patience` is how long a live server may take over each message.
  Outcome Try(const Exchange& exchange, const std::string& token,
              absl::Duration patience, const std::stop_token& stop) const;

 private:
  Address address_;
  bool tls_;
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace gfxdepot::client

#endif  // GFXDEPOT_CLIENT_LINK_H_
