#include "agent/program/hip_version.h"

#include <re2/re2.h>

#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gpu/releases.h"

namespace gfxdepot::agent {
namespace {

struct Clue {
  std::string text;
  // Captures the major and the minor.
  const char* pattern;
  // They are ROCm's, and not HIP's own.
  bool of_rocm;
};

std::string TextOf(const Path& file) {
  return ReadFile(file, 1 << 16).value_or("");
}

void AddFolderClues(const Path& folder, std::vector<Clue>& clues) {
  const Path above = folder.parent_path();
  clues.insert(
      clues.end(),
      {{absl::StrJoin(NamesIn(folder), "\n"),
        R"(libamdhip64\.so\.(\d+)\.(\d+))", false},
       // PyTorch's.
       {TextOf(above / "version.py"), R"((?m)^hip\b.*= *['"](\d+)\.(\d+))",
        false},
       {TextOf(above / ".info/version"), R"(^(\d+)\.(\d+))", true},
       // ROCm/6.2/bin, rocm-6.4.1/lib, and Ollama's rocm_v7_2.
       {above.string(), R"((?i)rocm(?:/core)?[-/](\d+)\.(\d+)[^/]*$)", true},
       {folder.filename().string(), R"(^rocm_v(\d+)_(\d+))", true}});
  // pip's record of TheRock's wheels.
  if (above.filename().string().starts_with("_rocm_sdk_")) {
    clues.push_back({absl::StrJoin(NamesIn(above.parent_path()), "\n"),
                     R"((?m)^rocm_sdk_core-(\d+)\.(\d+))", true});
  }
}

}  // namespace

std::string HipVersionOf(const BackEnd& back_end) {
  std::vector<Clue> clues;
  Path hip;
  if (!back_end.hip.empty()) hip = RealPath(back_end.hip).value_or("");
  const Clue own_name = {hip.filename(), R"(\.so\.(\d+)\.(\d+))", false};
  // A program that takes the system's HIP still has its own libraries' release.
  if (LiesIn(hip, back_end.copy)) clues.push_back(own_name);
  if (!back_end.copy.empty()) AddFolderClues(back_end.copy, clues);
  clues.push_back(own_name);
  if (!hip.empty()) AddFolderClues(hip.parent_path(), clues);
  for (const Clue& clue : clues) {
    std::string major;
    std::string minor;
    if (!RE2::PartialMatch(clue.text, clue.pattern, &major, &minor)) continue;
    gpu::HipRelease release = {absl::StrCat(major, ".", minor)};
    if (clue.of_rocm) release = gpu::HipOfRocm(release.version);
    if (back_end.hip_major == 0 ||
        std::cmp_equal(release.major(), back_end.hip_major)) {
      return release.version;
    }
  }
  return back_end.hip_major == 0 ? "" : absl::StrCat(back_end.hip_major);
}

}  // namespace gfxdepot::agent
