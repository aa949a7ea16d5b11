#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "agent/host/advice.h"
#include "agent/host/checker.h"
#include "agent/host/loader.h"
#include "agent/host/platform.h"
#include "base/text.h"
#include "kernels/abi.h"
#include "kernels/protocol.h"

namespace gfxdepot::agent {
namespace {

// Results travel in every report of the host, so they are kept small.
constexpr size_t kQuotedLines = 3;
constexpr size_t kQuotedLineSize = 300;
constexpr int kListedFiles = 32;

// HIP, rocBLAS and the loader end the process on these ordinary conditions.
struct LastWords {
  const char* text;
  v1::Outcome outcome;
};
constexpr std::array<LastWords, 7> kLastWords = {{
    {"hipErrorNoBinaryForGpu", v1::OUTCOME_NO_CODE},
    {"Unable to find code object", v1::OUTCOME_NO_CODE},
    {"rocBLAS error: Cannot read", v1::OUTCOME_NO_CODE},
    {"HSA_STATUS_ERROR_OUT_OF_RESOURCES", v1::OUTCOME_BUSY},
    {"hipErrorOutOfMemory", v1::OUTCOME_BUSY},
    {"std::bad_alloc", v1::OUTCOME_BUSY},
    {"symbol lookup error", v1::OUTCOME_MISSING_DEPENDENCY},
}};

std::string Quote(absl::string_view errors, absl::string_view from) {
  std::vector<absl::string_view> lines =
      absl::StrSplit(errors, absl::ByAnyChar("\r\n"), absl::SkipWhitespace());
  auto first = lines.end() - std::min(lines.size(), kQuotedLines);
  if (!from.empty()) {
    first = std::ranges::find_if(lines, [&](absl::string_view line) {
      return absl::StrContains(line, from);
    });
  }
  std::vector<absl::string_view> quoted;
  for (; first != lines.end() && quoted.size() < kQuotedLines; ++first) {
    quoted.push_back(first->substr(0, kQuotedLineSize));
  }
  return quoted.empty()
             ? ""
             : "; it said: " + ValidUtf8(absl::StrJoin(quoted, " | "));
}

// The step in which the process ended without a word of its own.
v1::Check Interruption(const CheckerRun& run, const CheckedLibrary& subject) {
  const ProcessResult& process = run.process;
  const bool timed_out = process.ending == ProcessResult::Ending::kTimedOut;
  const auto said = std::ranges::find_if(kLastWords, [&](LastWords words) {
    return absl::StrContains(process.errors, words.text);
  });
  // Until HIP has started, only a bundled HIP can be the artifact's fault.
  const bool hosts_fault =
      run.step.empty() ||
      (run.step == kernels::protocol::kStartStep && !subject.bundles_hip);
  const bool stopped = process.ending == ProcessResult::Ending::kKilled;

  v1::Check check;
  check.set_name(run.step.empty() ? "start the checker" : run.step);
  check.set_detail(absl::StrCat(
      "the process ", DescribeEnding(process),
      Quote(process.errors, said == kLastWords.end() ? "" : said->text)));
  if (stopped || (timed_out && hosts_fault)) {
    check.set_outcome(v1::OUTCOME_BUSY);
  } else if (timed_out) {
    check.set_outcome(v1::OUTCOME_TIMEOUT);
  } else if (said != kLastWords.end()) {
    check.set_outcome(said->outcome);
  } else {
    check.set_outcome(hosts_fault ? v1::OUTCOME_NO_RUNTIME : v1::OUTCOME_CRASH);
  }
  return check;
}

// "librocblas" for /usr/lib/librocblas.so.4.4, and "rocblas.dll" for any such.
std::string Stem(const Path& file) {
  const std::string name = absl::AsciiStrToLower(file.filename().string());
  return name.substr(0, name.find(".so"));
}

bool IsTensileFileOf(const Path& file, const v1::Library& library) {
  const std::string name = file.filename().string();
  // rocBLAS may load hipBLASLt's files, which have the same names.
  return !library.kernels_path().empty() &&
         (name.starts_with("TensileLibrary") ||
          name.starts_with("Kernels.so-")) &&
         (library.name() == "hipblaslt" ||
          !absl::StrContains(file.string(), "hipblaslt"));
}

// A file from elsewhere that took the place of a staged one.
std::optional<Path> FindImpostor(const CheckerRun& run,
                                 const CheckedLibrary& subject) {
  const std::string& binary = subject.library.binary_path();
  for (Path file : run.files) {
    if (IsWithin(file, subject.folder)) continue;
    if ((!binary.empty() && Stem(file) == Stem(binary)) ||
        (subject.bundles_hip && IsRuntimeFile(file) &&
         absl::StrContains(Stem(file), kHipLibrary)) ||
        IsTensileFileOf(file, subject.library)) {
      return file;
    }
  }
  return std::nullopt;
}

// HIP 6 opens a library again by its name in /proc/self/maps, which it reads
// only up to the first space. No build would do better there.
bool FailedOnASpace(const v1::ValidationResult& result,
                    const CheckedLibrary& subject) {
  return IsNative("linux") && result.outcome() == v1::OUTCOME_NO_CODE &&
         result.evidence().starts_with(kernels::protocol::kBundleStep) &&
         result.hip_version().starts_with("6.") &&
         absl::StrContains(subject.folder.string(), ' ');
}

std::string Summary(const v1::ValidationResult& result) {
  std::vector<std::string> failed;
  for (const v1::Check& check : result.checks()) {
    if (check.outcome() != v1::OUTCOME_PASSED) failed.push_back(check.name());
  }
  std::string text =
      Count(result.checks_size() - failed.size(), "check") + " passed";
  if (!failed.empty()) text += "; not " + absl::StrJoin(failed, ", ");
  if (result.loaded_code_file_count() > 0) {
    absl::StrAppend(
        &text, "; ", Count(result.loaded_code_file_count(), "code file"),
        " loaded, ", result.computed_code_file_count(), " computed");
  }
  return text;
}

std::string NextStep(const v1::ValidationResult& result) {
  const bool in_library = result.depth() != v1::DEPTH_UNSPECIFIED;
  if (result.outcome() == v1::OUTCOME_NO_RUNTIME &&
      result.evidence().starts_with(kernels::protocol::kKpackStep)) {
    return "Install a HIP that reads kpack, such as the one of the library's "
           "own release, or use a build whose code is in the library.";
  }
  if (absl::StrContains(result.evidence(), kStackRefusal)) {
    return "Clear that file's request with `patchelf --clear-execstack`, or "
           "install a newer build of it.";
  }
  switch (result.outcome()) {
    case v1::OUTCOME_WRONG_RESULT:
    case v1::OUTCOME_CRASH:
      return in_library ? "Use another build of the library, and send this "
                          "evidence to its publisher."
                        : absl::StrCat(
                              "Run `gfxdepot validate` with no "
                              "override. If that fails too, look ",
                              kAdvice.drivers_log,
                              " for a fault of the GPU or its driver.");
    case v1::OUTCOME_TIMEOUT:
      return absl::StrCat("Look ", kAdvice.drivers_log,
                          " for a GPU reset. If the host is only slow, raise "
                          "--check-timeout.");
    case v1::OUTCOME_NO_CODE:
      return "Use a build that has code for this processor and that this HIP "
             "can load; `gfxdepot inspect` lists a build's targets.";
    case v1::OUTCOME_NO_PERMISSION:
      return kAdvice.on_denial;
    case v1::OUTCOME_NO_RUNTIME:
      return kAdvice.on_no_runtime;
    case v1::OUTCOME_MISSING_DEPENDENCY:
      return "Install what is named, or sync the library that has it.";
    case v1::OUTCOME_BUSY:
      return "Try again when the GPU and the host have memory and time to "
             "spare.";
    case v1::OUTCOME_NO_SPACE:
      return "Make room on that disk.";
    default:
      return "";
  }
}

// What the check user was denied says nothing of the caller's programs.
void AllowForCheckUser(const CheckerRun& run, v1::ValidationResult& result) {
  if (run.user.empty()) return;
  const bool lacking = result.outcome() == v1::OUTCOME_NO_RUNTIME ||
                       result.outcome() == v1::OUTCOME_MISSING_DEPENDENCY;
  if (result.outcome() == v1::OUTCOME_NO_PERMISSION) {
    result.set_next_step(AdviceOnCheckUser(run.user));
  } else if (lacking && !run.closed_path.empty()) {
    absl::StrAppend(result.mutable_next_step(), " Or the cause is that ",
                    ValidUtf8(run.closed_path.string()), " cannot be read. ",
                    AdviceOnCheckUser(run.user));
  }
}

}  // namespace

bool JudgesArtifact(v1::Outcome outcome) {
  return outcome >= v1::OUTCOME_PASSED && outcome <= v1::OUTCOME_NO_CODE;
}

bool MayHaveResetGpu(const v1::ValidationResult& result) {
  // The driver ends a kernel that hangs, and HIP then reports an error.
  return std::ranges::any_of(result.checks(), [](const v1::Check& check) {
    return check.outcome() == v1::OUTCOME_TIMEOUT ||
           (check.outcome() == v1::OUTCOME_CRASH &&
            absl::StrContains(check.detail(),
                              kernels::abi::kHipSynchronize.name));
  });
}

bool IsWithin(const Path& file, const Path& folder) {
  return !folder.empty() && file.string().starts_with((folder / "").string());
}

std::string AdviceOnCheckUser(const std::string& user) {
  return absl::StrCat("Checks run as ", user,
                      ": let that user reach it, or give `",
                      kAdvice.keep_rights, "`.");
}

void CountCodeFiles(const CheckerRun& run, v1::ValidationResult& result) {
  result.set_loaded_code_file_count(run.loaded.size());
  result.set_computed_code_file_count(std::ranges::count_if(
      run.computed,
      [&](const std::string& path) { return run.loaded.contains(path); }));
  if (result.outcome() == v1::OUTCOME_PASSED) {
    result.set_evidence(Summary(result));
  }
}

v1::ValidationResult Judge(const CheckerRun& run,
                           const CheckedLibrary& subject) {
  v1::ValidationResult result;
  result.set_outcome(run.verdict);
  result.set_evidence(run.evidence);
  result.set_depth(run.depth);
  result.set_hip_version(run.runtime_version);
  for (const v1::Check& check : run.checks) *result.add_checks() = check;
  *result.mutable_skipped() = {run.skipped.begin(), run.skipped.end()};
  if (run.needed_executable_stack) {
    result.add_notes(absl::StrCat(
        "HIP or a library asks for an executable stack, so the check ran with ",
        kTunables, "=", kExecutableStack,
        ". A program that loads it late, as Python does, needs that too."));
  }
  for (const Path file : run.files) {
    // Programs are given the HIP that is listed here.
    if (IsRuntimeFile(file) || (IsWithin(file, subject.folder) &&
                                result.loaded_files_size() < kListedFiles)) {
      result.add_loaded_files(ValidUtf8(file.string()));
    }
  }

  const bool concluded = run.verdict != v1::OUTCOME_UNSPECIFIED;
  if (!concluded ||
      (run.verdict == v1::OUTCOME_PASSED && run.process.exit_code != 0)) {
    const v1::Check& check = *result.add_checks() = Interruption(run, subject);
    if (!concluded) {
      result.set_outcome(check.outcome());
      result.set_evidence(check.name() + ": " + check.detail());
    }
  }
  CountCodeFiles(run, result);
  result.set_next_step(NextStep(result));
  if (FailedOnASpace(result, subject)) {
    result.set_outcome(v1::OUTCOME_MISSING_DEPENDENCY);
    result.set_evidence(
        "HIP 6 cannot load a library's GPU code from a path with a space: " +
        ValidUtf8(subject.folder.string()));
    result.set_next_step("Move the root, or the program, to a path with none.");
  }

  // Whatever happened then, it did not happen to the staged library.
  if (const std::optional<Path> impostor = FindImpostor(run, subject)) {
    const std::string path = ValidUtf8(impostor->string());
    result.add_loaded_files(path);
    result.set_outcome(v1::OUTCOME_MISSING_DEPENDENCY);
    result.set_evidence(path + " was loaded in place of the staged file");
    result.set_next_step(kAdvice.on_impostor);
  }
  AllowForCheckUser(run, result);
  return result;
}

}  // namespace gfxdepot::agent
