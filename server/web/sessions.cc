#include "server/web/sessions.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <re2/re2.h>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"

namespace gfxdepot::server::web {
namespace {

constexpr size_t kKeySize = 32;

}  // namespace

absl::StatusOr<Sessions> Sessions::Open(const Path& key_file, bool https) {
  if (!Exists(key_file)) {
    RETURN_IF_ERROR(
        WriteFileDurably(key_file, RandomHex(kKeySize), FileAccess::kPrivate));
  }
  ASSIGN_OR_RETURN(std::string key, ReadFile(key_file));
  if (key.size() < 2 * kKeySize) {
    return absl::FailedPreconditionError(absl::StrCat(
        key_file.string(), " is too short for a key; delete it to get one"));
  }
  return Sessions(std::move(key), https);
}

std::string Sessions::Sign(const std::string& claim) const {
  std::string code(Digest::kSize, '\0');
  HMAC(EVP_sha256(), key_.data(), key_.size(),
       reinterpret_cast<const unsigned char*>(claim.data()), claim.size(),
       reinterpret_cast<unsigned char*>(code.data()), nullptr);
  return absl::BytesToHexString(code);
}

std::string Sessions::Cookie(const std::string& value,
                             absl::Duration lifetime) const {
  return absl::StrCat("gfxdepot_session=", value,
                      "; Path=/; Max-Age=", absl::ToInt64Seconds(lifetime),
                      "; HttpOnly; SameSite=Lax", https_ ? "; Secure" : "");
}

std::string Sessions::Begin(const Digest& secret, absl::Time now) const {
  const std::string claim =
      absl::StrCat(secret.hex(), ".", absl::ToUnixSeconds(now + kLifetime));
  return Cookie(absl::StrCat(claim, ".", Sign(claim)), kLifetime);
}

std::string Sessions::End() const { return Cookie("", absl::ZeroDuration()); }

std::optional<Digest> Sessions::Find(const std::string& cookies,
                                     absl::Time now) const {
  static const RE2 kCookie(
      R"((?:^|; *)gfxdepot_session=(([0-9a-f]{64})\.(\d+))\.([0-9a-f]{64}))",
      RE2::Latin1);
  std::string claim;
  std::string secret;
  int64_t expiry = 0;
  std::string code;
  if (!RE2::PartialMatch(cookies, kCookie, &claim, &secret, &expiry, &code) ||
      CRYPTO_memcmp(Sign(claim).data(), code.data(), code.size()) != 0 ||
      absl::FromUnixSeconds(expiry) <= now) {
    return std::nullopt;
  }
  return *Digest::FromHex(secret);
}

}  // namespace gfxdepot::server::web
