// The cookie that a browser gets for a token. It holds the token's digest and
// an expiry time, signed by the server. So the server keeps no list, revoking
// the token ends the session, and a stolen cookie is no token.

#ifndef GFXDEPOT_SERVER_WEB_SESSIONS_H_
#define GFXDEPOT_SERVER_WEB_SESSIONS_H_

#include <optional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/digest.h"
#include "os/file.h"

namespace gfxdepot::server::web {

// Immutable, so thread-safe.
class Sessions {
 public:
  static constexpr absl::Duration kLifetime = absl::Hours(12);

  // Makes the key if the file is missing.
  static absl::StatusOr<Sessions> Open(const Path& key_file, bool https);

  // Values for Set-Cookie.
  std::string Begin(const Digest& secret, absl::Time now) const;
  std::string End() const;

  // From a Cookie header. Empty unless it holds a current session.
  std::optional<Digest> Find(const std::string& cookies, absl::Time now) const;

 private:
  Sessions(std::string key, bool https) : key_(std::move(key)), https_(https) {}

  std::string Sign(const std::string& claim) const;
  std::string Cookie(const std::string& value, absl::Duration lifetime) const;

  std::string key_;
  bool https_;
};

}  // namespace gfxdepot::server::web

#endif  // GFXDEPOT_SERVER_WEB_SESSIONS_H_
