#ifndef GFXDEPOT_AGENT_FIX_LINES_H_
#define GFXDEPOT_AGENT_FIX_LINES_H_

#include <google/protobuf/repeated_field.h>

#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "base/text.h"

namespace gfxdepot::agent {

using Lines = google::protobuf::RepeatedPtrField<std::string>;

// Adds each that is not there yet, as valid text, since it may hold any path.
inline void AddLines(const std::vector<std::string>& lines, Lines& all) {
  for (const std::string& line : lines) {
    if (!absl::c_linear_search(all, ValidUtf8(line))) all.Add(ValidUtf8(line));
  }
}

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_FIX_LINES_H_
