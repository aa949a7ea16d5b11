// The checker's side of protocol.h. The process exists for one verdict, so a
// failure is not passed up: it is reported, and the process ends.

#ifndef GFXDEPOT_KERNELS_REPORT_H_
#define GFXDEPOT_KERNELS_REPORT_H_

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace gfxdepot::kernels {

enum class Outcome {
  kPassed,
  kWrongResult,
  kCrash,
  kTimeout,
  kNoCode,
  kNoPermission,
  kNoRuntime,
  kMissingDependency,
  kBusy,
  kNoSpace,
};

// Keeps standard output for records. What libraries print goes to standard
// error from here on.
void OpenReport();

void Record(std::initializer_list<std::string_view> fields);

// Each path is recorded once, so that a loop over files is no progress.
void RecordFile(const std::string& path);
void RecordFilesInUse();

void BeginStep(const std::string& name);

// Ends the step as a check.
void EndCheck(const std::optional<std::string>& mismatch);
// The same, for a check whose failure is the verdict.
void EndEssentialCheck(const std::optional<std::string>& mismatch);
// Fails the step for a mismatch, and otherwise records nothing.
void RequireMatch(const std::optional<std::string>& mismatch);
// For a check that took several steps.
void PassCheck(const std::string& name, const std::string& detail);

// Lists the files in use and gives the verdict, unless there is one already.
void Conclude(Outcome outcome, const std::string& evidence);

// Fails the step, concludes and exits.
[[noreturn]] void Fail(Outcome outcome, const std::string& detail);

// Skips the libraries' destructors, which may hang or crash.
[[noreturn]] void Exit();

}  // namespace gfxdepot::kernels

#endif  // GFXDEPOT_KERNELS_REPORT_H_
