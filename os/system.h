// What sets the system that this program was built for apart from the other.

#ifndef GFXDEPOT_OS_SYSTEM_H_
#define GFXDEPOT_OS_SYSTEM_H_

#include "absl/strings/string_view.h"

namespace gfxdepot {

struct System {
  // As artifacts and profiles have it: "linux" or "windows".
  absl::string_view name;
  // Any user can make a symbolic link.
  bool has_links;
  // Files have the permission bits that archives record.
  bool has_modes;
  // Names may hold any sign but "/", and differ by their letter case.
  bool takes_any_name;
  // Libraries take glibc and libstdc++ from it, whose versions then matter.
  bool has_gnu_libraries;
};

extern const System kThisSystem;

// For a sentence.
constexpr absl::string_view SystemTitle(absl::string_view name) {
  return name == "windows" ? "Windows" : "Linux";
}

}  // namespace gfxdepot

#endif  // GFXDEPOT_OS_SYSTEM_H_
