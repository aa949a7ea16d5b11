// One try of one GET, through libcurl. archive_file.h adds repeats.

#ifndef GFXDEPOT_CLIENT_HTTPS_HTTPS_CLIENT_H_
#define GFXDEPOT_CLIENT_HTTPS_HTTPS_CLIENT_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/path.h"
#include "client/https/url.h"

namespace gfxdepot::client {

struct HttpsOptions {
  // Authorities to trust beside the system's. May be empty.
  Path ca_file = {};
  absl::Duration stall_timeout = absl::Minutes(1);
};

// What the headers of an answer say of its file.
struct RemoteFile {
  std::string name;
  // A strong ETag, or else a time of change that is old enough to tell two
  // contents apart. Empty if there is neither.
  std::string validator;
  // Of the whole file.
  std::optional<uint64_t> size;
};

struct GetRequest {
  // Asks for the rest from here, if the file still has that validator.
  uint64_t offset = 0;
  std::string validator = {};
  // Once, before any bytes. `start` is where in the file they begin, which is
  // the server's choice. A failure of either ends the try.
  std::function<absl::Status(const RemoteFile& file, uint64_t start)> on_start;
  std::function<absl::Status(absl::string_view bytes)> on_bytes;
};

// Follows redirects within HTTPS, and the variables that name a proxy. No
// message has anything of the URL, or of one that it leads to.
class HttpsClient {
 public:
  struct Outcome {
    // kOutOfRange if the file ends before the offset.
    absl::Status status;
    // The server was reached.
    bool answered = false;
    // The link or the server failed, and another try may not.
    bool interrupted = false;
  };

  // Reads the authorities' files.
  static absl::StatusOr<HttpsClient> Create(const HttpsOptions& options);

  Outcome Get(const Url& url, const GetRequest& request) const;

 private:
  HttpsClient() = default;

  std::string authorities_pem_;
  Path authorities_folder_;
  bool uses_store_ = false;
  absl::Duration stall_timeout_;
};

}  // namespace gfxdepot::client

#endif  // GFXDEPOT_CLIENT_HTTPS_HTTPS_CLIENT_H_
