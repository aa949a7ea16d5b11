#ifndef GFXDEPOT_BASE_VERSION_H_
#define GFXDEPOT_BASE_VERSION_H_

#include <compare>
#include <string>

#include "absl/strings/string_view.h"

namespace gfxdepot {

// A version that orders as dpkg's do: [epoch:]upstream[-revision], digits by
// value, and "~" before everything, so 6.4~rc1 < 6.4 < 6.4.1 < 6.10.
class Version {
 public:
  explicit Version(absl::string_view text) : text_(text) {}

  const std::string& text() const { return text_; }

  friend std::weak_ordering operator<=>(const Version& a, const Version& b);
  friend bool operator==(const Version& a, const Version& b) {
    return std::is_eq(a <=> b);
  }

 private:
  std::string text_;
};

}  // namespace gfxdepot

#endif  // GFXDEPOT_BASE_VERSION_H_
