#include "base/digest.h"

#include <openssl/rand.h>
#include <openssl/sha.h>

#include <algorithm>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace gfxdepot {

Digest Digest::Of(absl::string_view data) {
  Digest digest;
  SHA256(reinterpret_cast<const unsigned char*>(data.data()), data.size(),
         reinterpret_cast<unsigned char*>(digest.bytes_.data()));
  return digest;
}

absl::StatusOr<Digest> Digest::FromBytes(absl::string_view bytes) {
  if (bytes.size() != kSize) {
    return absl::InvalidArgumentError(
        absl::StrCat("a SHA-256 digest has 32 bytes, not ", bytes.size()));
  }
  Digest digest;
  std::ranges::copy(bytes, digest.bytes_.begin());
  return digest;
}

absl::StatusOr<Digest> Digest::FromHex(absl::string_view hex) {
  if (hex.size() != 2 * kSize ||
      !std::ranges::all_of(hex, absl::ascii_isxdigit)) {
    return absl::InvalidArgumentError(
        absl::StrCat("\"", absl::CHexEscape(hex.substr(0, 80)),
                     "\" is not a SHA-256 digest: give 64 hex digits"));
  }
  return FromBytes(absl::HexStringToBytes(hex));
}

std::string Digest::hex() const { return absl::BytesToHexString(view()); }

std::string RandomHex(size_t bytes) {
  std::string random(bytes, '\0');
  // Going on without randomness would hand out guessable secrets.
  if (RAND_bytes(reinterpret_cast<unsigned char*>(random.data()),
                 static_cast<int>(bytes)) != 1) {
    std::abort();
  }
  return absl::BytesToHexString(random);
}

}  // namespace gfxdepot
