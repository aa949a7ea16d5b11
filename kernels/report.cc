#include "kernels/report.h"

#include <array>
#include <cstdio>
#include <mutex>
#include <set>
#include <utility>

#include "kernels/protocol.h"
#include "kernels/system.h"

namespace gfxdepot::kernels {
namespace {

std::FILE* records = nullptr;
std::string step;
bool concluded = false;

std::string_view Name(Outcome outcome) {
  static constexpr std::array kNames = {
      "PASSED",  "WRONG_RESULT",  "CRASH",      "TIMEOUT",
      "NO_CODE", "NO_PERMISSION", "NO_RUNTIME", "MISSING_DEPENDENCY",
      "BUSY",    "NO_SPACE"};
  return kNames[static_cast<size_t>(outcome)];
}

}  // namespace

void OpenReport() { records = TakeStandardOutput(); }

void Record(std::initializer_list<std::string_view> fields) {
  std::string line;
  for (const std::string_view field : fields) {
    for (const char c : field) line += c == '\t' || c == '\n' ? ' ' : c;
    line += '\t';
  }
  line.back() = '\n';
  std::fputs(line.c_str(), records);
  std::fflush(records);
}

void RecordFile(const std::string& path) {
  static std::mutex mutex;
  static auto& recorded = *new std::set<std::string>;
  const std::lock_guard lock(mutex);
  if (recorded.insert(path).second) Record({protocol::kFileRecord, path});
}

void RecordFilesInUse() {
  for (const std::string& path : FilesInUse()) RecordFile(path);
}

void BeginStep(const std::string& name) {
  step = name;
  Record({protocol::kStepRecord, name});
}

void EndCheck(const std::optional<std::string>& mismatch) {
  Record({protocol::kCheckRecord, step,
          Name(mismatch ? Outcome::kWrongResult : Outcome::kPassed),
          mismatch.value_or("")});
}

void EndEssentialCheck(const std::optional<std::string>& mismatch) {
  RequireMatch(mismatch);
  PassCheck(step, "");
}

void RequireMatch(const std::optional<std::string>& mismatch) {
  if (mismatch) Fail(Outcome::kWrongResult, *mismatch);
}

void PassCheck(const std::string& name, const std::string& detail) {
  Record({protocol::kCheckRecord, name, Name(Outcome::kPassed), detail});
}

void Conclude(Outcome outcome, const std::string& evidence) {
  if (std::exchange(concluded, true)) return;
  RecordFilesInUse();
  Record({protocol::kVerdictRecord, Name(outcome), evidence});
}

void Fail(Outcome outcome, const std::string& detail) {
  Record({protocol::kCheckRecord, step, Name(outcome), detail});
  Conclude(outcome, step + ": " + detail);
  Exit();
}

void Exit() { EndProcess(); }

}  // namespace gfxdepot::kernels
