#ifndef GFXDEPOT_BASE_DIGEST_H_
#define GFXDEPOT_BASE_DIGEST_H_

#include <array>
#include <compare>
#include <cstddef>
#include <ostream>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace gfxdepot {

// A SHA-256: the name of a piece or an artifact.
class Digest {
 public:
  static constexpr size_t kSize = 32;

  static Digest Of(absl::string_view data);

  // Both give kInvalidArgument for anything but a whole digest.
  static absl::StatusOr<Digest> FromBytes(absl::string_view bytes);
  static absl::StatusOr<Digest> FromHex(absl::string_view hex);

  absl::string_view view() const { return {bytes_.data(), kSize}; }
  std::string bytes() const { return std::string(view()); }
  std::string hex() const;

  friend bool operator==(const Digest&, const Digest&) = default;
  friend std::strong_ordering operator<=>(const Digest& a, const Digest& b) {
    return a.view().compare(b.view()) <=> 0;
  }
  friend std::ostream& operator<<(std::ostream& out, const Digest& digest) {
    return out << digest.hex();
  }
  template <typename H>
  friend H AbslHashValue(H state, const Digest& digest) {
    return H::combine(std::move(state), digest.view());
  }

 private:
  Digest() = default;

  std::array<char, kSize> bytes_{};
};

// How an artifact id is shown to people; commands accept any unique prefix.
inline std::string ShortId(absl::string_view hex_id) {
  return std::string(hex_id.substr(0, 12));
}

// Unguessable text for secrets and unique names: `bytes` random bytes in hex.
std::string RandomHex(size_t bytes);

}  // namespace gfxdepot

#endif  // GFXDEPOT_BASE_DIGEST_H_
