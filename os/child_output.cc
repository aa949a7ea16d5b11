#include "os/child_output.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

namespace gfxdepot {
namespace {

void KeepLast(size_t limit, std::string& text) {
  text.erase(0, text.size() - std::min(limit, text.size()));
}

}  // namespace

void ChildOutput::Add(bool is_error, absl::string_view text) {
  std::string& all = is_error ? result_.errors : result_.output;
  absl::StrAppend(&all, text);
  if (all.size() / 2 > options_.output_limit) {
    KeepLast(options_.output_limit, all);
  }
  if (options_.output_is_progress && !is_error) StartClock();
  if (options_.on_output) options_.on_output(is_error, text);
}

absl::Duration ChildOutput::Left(absl::Duration timeout) const {
  return timeout - absl::FromChrono(std::chrono::steady_clock::now() - start_);
}

int ChildOutput::MillisecondsLeft(absl::Duration timeout) const {
  return std::clamp<int64_t>(absl::ToInt64Milliseconds(Left(timeout)), 1,
                             60'000);
}

ProcessResult ChildOutput::Take() {
  KeepLast(options_.output_limit, result_.output);
  KeepLast(options_.output_limit, result_.errors);
  return std::move(result_);
}

}  // namespace gfxdepot
