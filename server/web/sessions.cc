#include "server/web/sessions.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <re2/re2.h>

#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"

namespace gfxdepot::server::web {
namespace {

constexpr size_t kKeySize = 32;

}  // namespace

absl::StatusOr<Sessions> Sessions::Open(const Path& key_file) {
  if (!Exists(key_file)) {
    // In the form of a token, by which an upload knows to leave it out.
    RETURN_IF_ERROR(WriteFileDurably(key_file, "gfxd_" + RandomHex(kKeySize),
                                     FileAccess::kPrivate));
  }
  ASSIGN_OR_RETURN(std::string key, ReadFile(key_file));
  if (key.size() < 2 * kKeySize) {
    return absl::FailedPreconditionError(absl::StrCat(
        key_file.string(), " is too short for a key; delete it to get one"));
  }
  return Sessions(std::move(key));
}

// A browser keeps one cookie of a name for all ports of a host. Replicas share
// their key, and so the name; other servers do not.
Sessions::Sessions(std::string key)
    : key_(std::move(key)),
      cookie_name_("gfxdepot_session_" + Sign("name").substr(0, 8)) {}

std::string Sessions::Sign(const std::string& claim) const {
  std::string code(Digest::kSize, '\0');
  HMAC(EVP_sha256(), key_.data(), key_.size(),
       reinterpret_cast<const unsigned char*>(claim.data()), claim.size(),
       reinterpret_cast<unsigned char*>(code.data()), nullptr);
  return absl::BytesToHexString(code);
}

std::string Sessions::Cookie(const std::string& value, absl::Duration lifetime,
                             bool https) const {
  return absl::StrCat(cookie_name_, "=", value,
                      "; Path=/; Max-Age=", absl::ToInt64Seconds(lifetime),
                      "; HttpOnly; SameSite=Lax", https ? "; Secure" : "");
}

std::string Sessions::Begin(const Digest& secret, absl::Time now,
                            bool https) const {
  const std::string claim =
      absl::StrCat(secret.hex(), ".", absl::ToUnixSeconds(now + kLifetime), ".",
                   RandomHex(16));
  return Cookie(absl::StrCat(claim, ".", Sign(claim)), kLifetime, https);
}

std::string Sessions::End(bool https) const {
  return Cookie("", absl::ZeroDuration(), https);
}

std::optional<Session> Sessions::Find(const std::string& cookies,
                                      absl::Time now) const {
  static const RE2 kCookie(
      R"((?:^|; *)(\w+)=(([0-9a-f]{64})\.(\d+)\.([0-9a-f]{32}))\.([0-9a-f]{64}))",
      RE2::Latin1);
  std::string name;
  std::string claim;
  std::string secret;
  int64_t expiry = 0;
  std::string id;
  std::string code;
  for (re2::StringPiece rest(cookies); RE2::FindAndConsume(
           &rest, kCookie, &name, &claim, &secret, &expiry, &id, &code);) {
    if (name == cookie_name_ && absl::FromUnixSeconds(expiry) > now &&
        CRYPTO_memcmp(Sign(claim).data(), code.data(), code.size()) == 0) {
      return Session{*Digest::FromHex(secret), id,
                     absl::FromUnixSeconds(expiry)};
    }
  }
  return std::nullopt;
}

}  // namespace gfxdepot::server::web
