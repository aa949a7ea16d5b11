// The log of the server and the agent: one line an event, on standard error.
// Messages may hold anyone's text. Thread-safe.

#ifndef GFXDEPOT_BASE_LOG_H_
#define GFXDEPOT_BASE_LOG_H_

#include "absl/strings/string_view.h"

namespace gfxdepot {

void LogInfo(absl::string_view message);
void LogWarning(absl::string_view message);

}  // namespace gfxdepot

#endif  // GFXDEPOT_BASE_LOG_H_
