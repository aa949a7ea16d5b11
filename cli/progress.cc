#include "cli/progress.h"

#include <algorithm>
#include <iostream>

#include "absl/strings/str_format.h"
#include "base/text.h"
#include "os/this_process.h"

namespace gfxdepot::cli {
namespace {

constexpr int kBarWidth = 20;
constexpr char kEraseLine[] = "\x1b[K";
// A bar that wrapped could not be drawn over.
constexpr char kWrapOff[] = "\x1b[?7l";
constexpr char kWrapOn[] = "\x1b[?7h";

}  // namespace

ProgressMeter::ProgressMeter(const std::string& label)
    : label_(Printable(label)), terminal_(TerminalCanRedraw()) {}

ProgressMeter::~ProgressMeter() {
  if (terminal_ && shown_ != start_) std::cerr << kEraseLine;
}

void ProgressMeter::Show(uint64_t done, uint64_t total) {
  const absl::Time now = absl::Now();
  const absl::Duration period =
      terminal_ ? absl::Milliseconds(100) : absl::Seconds(5);
  if (total == 0 || now - shown_ < period) return;
  shown_ = now;
  const double share = std::min(1.0, static_cast<double>(done) / total);
  const std::string figures =
      absl::StrFormat("%3.0f%% of %s, %s/s", 100 * share, FormatBytes(total),
                      FormatBytes(done / absl::ToDoubleSeconds(now - start_)));
  if (!terminal_) {
    std::cerr << absl::StrFormat("%s: %s\n", label_, figures);
    return;
  }
  // The cursor goes back to the start, so that a note writes over the bar.
  std::cerr << absl::StrFormat("%s%s [%-*s] %s%s%s\r", kWrapOff, label_,
                               kBarWidth, std::string(share * kBarWidth, '='),
                               figures, kEraseLine, kWrapOn);
}

}  // namespace gfxdepot::cli
