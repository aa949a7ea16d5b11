// The transport: one try of one call at one address. connection.h adds repeats
// and failover. The library that defines OpenLink is chosen in BUILD.

#ifndef GFXDEPOT_CLIENT_LINK_H_
#define GFXDEPOT_CLIENT_LINK_H_

#include <cstddef>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/address.h"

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

bool UsesTls(const Address& address, const LinkOptions& options);

// The messages of one call. The method is the one that takes such a request.
struct Exchange {
  // One, unless the method takes a stream.
  std::vector<const google::protobuf::Message*> requests;
  // Each response is read into this, and then `receive`, if there is one, gets
  // its position. Positions start at 0 again when the call is repeated.
  google::protobuf::Message* response;
  std::function<absl::Status(size_t position)> receive = {};
};

// "/gfxdepot.v1.Pieces/GetPieces".
absl::StatusOr<std::string> MethodPath(const Exchange& exchange);

// Connects on first use. Thread-safe.
class Link {
 public:
  struct Outcome {
    // The server's, with its reason; or `receive`'s; or UNREACHABLE.
    absl::Status status;
    // The server may have acted on it.
    bool sent = false;
    // The link or the server failed, not the request; `status` is kUnavailable.
    bool interrupted = false;
    // It was interrupted by the stall timeout.
    bool stalled = false;
    // Or a proxy turned it away, as one does with a request that is too long.
    bool rejected = false;
  };

  virtual ~Link() = default;

  // `patience` is how long a live server may take over each message. A stop
  // gives kCancelled.
  virtual Outcome Try(const Exchange& exchange, const std::string& token,
                      absl::Duration patience,
                      const std::stop_token& stop) const = 0;
};

// What all transports have in common.

// Requests stay within the server's 16 MiB; an offer or a report on a large
// fleet may be longer.
inline constexpr int kMaxResponseSize = 128 << 20;
inline constexpr absl::Duration kConnectTimeout = absl::Seconds(5);
// In the trailers of a call that a gfxdepot server has failed.
inline constexpr char kReasonKey[] = "gfxdepot-reason";

// The first variable that names a proxy for calls. Empty if none does.
std::string ProxyVariable();

// Why a link failed, as far as the transport can tell.
enum class LinkFault {
  kOther,
  kRefused,
  kUnknownName,
  kSilent,
  kUntrusted,
  kMisnamed,
  kBadFiles,
  kOldHttp,
  kNoTls,
  // These three come after the call was sent.
  kStalled,
  kOutOfPatience,
  kRejected,
};

// How a try ended that brought no answer.
struct Ending {
  // gRPC's code, and the server's words or else the transport's.
  absl::Status failure;
  // See kReasonKey.
  std::string reason = {};
  bool sent = false;
  LinkFault fault = LinkFault::kOther;
};

// In the user's terms. `path` is the method's.
Link::Outcome OutcomeOf(const Ending& ending, const Address& address, bool tls,
                        const std::string& path);

std::shared_ptr<const Link> OpenLink(const Address& address,
                                     const LinkOptions& options);

}  // namespace gfxdepot::client

#endif  // GFXDEPOT_CLIENT_LINK_H_
