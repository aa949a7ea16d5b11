#ifndef GFXDEPOT_TESTS_HARNESS_MANUAL_H_
#define GFXDEPOT_TESTS_HARNESS_MANUAL_H_

#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "os/file.h"

namespace gfxdepot::tests {

// The lines of the page's blocks of one kind.
inline std::vector<std::string> LinesOfManual(const Path& page,
                                              const std::string& kind) {
  std::vector<std::string> lines;
  bool inside = false;
  const std::string text = ReadFile("docs" / page).value();
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    if (line.substr(0, 3) == "```") {
      inside = line.substr(3) == kind;
    } else if (inside) {
      lines.emplace_back(line);
    }
  }
  return lines;
}

}  // namespace gfxdepot::tests

#endif  // GFXDEPOT_TESTS_HARNESS_MANUAL_H_
