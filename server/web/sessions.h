// The cookie that a browser gets for a token. It holds the token's digest, an
// expiry time and an id, signed by the server. So the catalog lists only the
// sessions that were ended early, revoking the token ends its sessions, and a
// stolen cookie is no token.

#ifndef GFXDEPOT_SERVER_WEB_SESSIONS_H_
#define GFXDEPOT_SERVER_WEB_SESSIONS_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/digest.h"
#include "os/file.h"

namespace gfxdepot::server::web {

struct Session {
  // Of its token.
  Digest secret;
  std::string id;
  absl::Time expiry;
};

// Immutable, so thread-safe.
class Sessions {
 public:
  static constexpr absl::Duration kLifetime = absl::Hours(12);

  // Makes the key if the file is missing.
  static absl::StatusOr<Sessions> Open(const Path& key_file);

  // Values for Set-Cookie. `https` if that is how the browser has come.
  std::string Begin(const Digest& secret, absl::Time now, bool https) const;
  std::string End(bool https) const;

  // From a Cookie header. Empty unless it holds one that has not expired.
  std::optional<Session> Find(const std::string& cookies, absl::Time now) const;

 private:
  explicit Sessions(std::string key);

  std::string Sign(const std::string& claim) const;
  std::string Cookie(const std::string& value, absl::Duration lifetime,
                     bool https) const;

  std::string key_;
  std::string cookie_name_;
};

}  // namespace gfxdepot::server::web

#endif  // GFXDEPOT_SERVER_WEB_SESSIONS_H_
