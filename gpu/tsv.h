// Reading the tables in data/. They are compiled in, so a malformed one throws
// in every test.

#ifndef GFXDEPOT_GPU_TSV_H_
#define GFXDEPOT_GPU_TSV_H_

#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"

namespace gfxdepot::gpu {

using Cells = std::vector<std::string>;

inline std::vector<Cells> Rows(absl::string_view table) {
  std::vector<Cells> rows;
  for (absl::string_view line :
       absl::StrSplit(table, '\n', absl::SkipEmpty())) {
    if (line.front() != '#') rows.emplace_back(absl::StrSplit(line, '\t'));
  }
  return rows;
}

// The items of a cell, of which "-" has none.
inline Cells List(const std::string& cell) {
  return cell == "-" ? Cells() : absl::StrSplit(cell, ',');
}

}  // namespace gfxdepot::gpu

#endif  // GFXDEPOT_GPU_TSV_H_
