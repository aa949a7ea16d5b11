#include "os/process.h"

#include "absl/strings/str_cat.h"

namespace gfxdepot {

std::string DescribeEnding(const ProcessResult& result) {
  switch (result.ending) {
    case ProcessResult::Ending::kExited:
      return absl::StrCat("exited with status ", result.exit_code);
    case ProcessResult::Ending::kCrashed:
    case ProcessResult::Ending::kKilled:
      return "was killed by " + result.cause;
    case ProcessResult::Ending::kTimedOut:
      return "ran out of time";
    case ProcessResult::Ending::kCancelled:
      break;
  }
  return "was cancelled";
}

}  // namespace gfxdepot
