#include "agent/program/program_folder.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "agent/host/platform.h"
#include "agent/root/root.h"
#include "artifact/formats/names.h"
#include "base/status.h"
#include "gpu/releases.h"
#include "gpu/tables.h"
#include "re2/re2.h"

namespace gfxdepot::agent {
namespace {

// From the top of a Python environment to its torch/lib, and one more.
constexpr int kSearchDepth = 6;

bool IsRocmLibrary(const std::string& file) {
  return artifact::IsSharedLibraryName(file) &&
         gpu::FindKnownLibrary(artifact::LibraryNameOf(file)) != nullptr;
}

// Whether `folder` is one; adds its sub-folders to `deeper`.
bool HoldsRocm(const Path& folder, std::vector<Path>& deeper) {
  const auto names = ListFolder(folder);
  if (!names.ok()) return false;
  for (const std::string& name : *names) {
    if (name == kSwapFolder || IsRocmLibrary(name)) return true;
    const absl::StatusOr<FileInfo> info = ExamineEntry(folder / name);
    if (info.ok() && info->type == FileType::kFolder) {
      deeper.push_back(folder / name);
    }
  }
  return false;
}

// From a bundled runtime's name, ROCm's own version file, or a folder name as
// in ROCm/6.2/bin. Only a version with the right major counts.
std::string HipVersionOf(const Path& folder,
                         const std::vector<std::string>& names,
                         uint32_t hip_major) {
  std::string found;
  if (RE2::PartialMatch(
          absl::StrJoin(names, "\n"),
          absl::StrCat(R"(libamdhip64\.so\.()", hip_major, R"(\.\d+))"),
          &found)) {
    return found;
  }
  const std::pair<std::string, std::string> clues[] = {
      {ReadFile(folder.parent_path() / ".info/version", 4096).value_or(""),
       R"(^(\d+\.\d+))"},
      {folder.parent_path().string(),
       R"((?i)rocm(?:/core)?[-/](\d+\.\d+)[^/]*$)"}};
  for (const auto& [text, pattern] : clues) {
    if (!RE2::PartialMatch(text, pattern, &found)) continue;
    const gpu::HipRelease hip = gpu::HipOfRocm(found);
    if (std::cmp_equal(hip.major(), hip_major)) return hip.version;
  }
  return "";
}

absl::Status Mismatch(absl::string_view why) {
  return absl::FailedPreconditionError(why);
}

// A soname that has no version, as in a wheel, says nothing about the ABI.
absl::Status CheckSoname(const std::string& file, const std::string& soname) {
  if (!absl::StrContains(file, ".so.") || !absl::StrContains(soname, ".so.") ||
      absl::StartsWith(file + ".", soname + ".")) {
    return absl::OkStatus();
  }
  return Mismatch(
      absl::StrCat("it has ", file, ", but the program links ", soname));
}

}  // namespace

absl::StatusOr<Path> FindProgramFolder(const Path& top) {
  RETURN_IF_ERROR(ListFolder(top).status());
  std::vector<Path> level = {top};
  for (int depth = 0; depth <= kSearchDepth; ++depth) {
    std::vector<Path> deeper;
    std::vector<std::string> found;
    for (const Path& folder : level) {
      if (HoldsRocm(folder, deeper)) found.push_back(folder.string());
    }
    if (found.size() == 1) return Path(found[0]);
    if (!found.empty()) {
      return absl::InvalidArgumentError(absl::StrCat(
          top.string(), " has several copies of ROCm. Give one of ",
          absl::StrJoin(found, ", ")));
    }
    level = std::move(deeper);
  }
  return absl::InvalidArgumentError(absl::StrCat(
      top.string(),
      " has no ROCm library to replace. Give the folder that holds the "
      "program's librocblas.so or rocblas.dll"));
}

absl::StatusOr<ProgramFolder> ProgramFolder::Examine(const Path& folder) {
  ASSIGN_OR_RETURN(const auto names, ListFolder(folder));
  ProgramFolder program;
  program.path = folder;
  for (const std::string& file : names) {
    const std::string name = artifact::LibraryNameOf(file);
    if (IsRuntimeFile(file)) program.runtime_files.push_back(file);
    if (!IsRocmLibrary(file) || program.libraries.contains(name)) continue;
    const auto library = artifact::ReadInstalledLibrary(folder / file);
    if (!library.ok()) continue;
    program.libraries[name] = *library;
    program.os = library->os;
    program.cpu = library->cpu;
    program.hip_major = std::max(program.hip_major, library->hip_major);
  }
  if (program.libraries.empty()) {
    return Mismatch(absl::StrCat("no ROCm library in ", folder.string(),
                                 " can be read. Reinstall the program"));
  }
  program.hip_version = HipVersionOf(folder, names, program.hip_major);
  return program;
}

v1::Profile ProgramFolder::ProfileOn(v1::Profile host) const {
  if (os != host.os()) {
    host.clear_glibc();
    host.clear_libstdcxx();
    host.clear_hip_versions();
  }
  host.set_os(os);
  host.set_cpu(cpu);
  if (hip_major == 0) return host;
  // A folder with no runtime of its own uses the host's.
  const std::string major = absl::StrCat(hip_major, ".");
  std::string version = hip_version;
  for (const std::string& installed : host.hip_versions()) {
    if (version.empty() && absl::StartsWith(installed, major)) {
      version = installed;
    }
  }
  host.clear_hip_versions();
  host.add_hip_versions(version.empty() ? absl::StrCat(hip_major) : version);
  return host;
}

absl::StatusOr<v1::ArtifactSummary> ProgramFolder::Adapt(
    const v1::ArtifactSummary& artifact) const {
  v1::ArtifactSummary adapted = artifact;
  adapted.clear_libraries();
  adapted.mutable_needs()->clear_bundled_hip_path();
  std::set<std::string> taken;
  for (v1::Library library : artifact.libraries()) {
    const auto own = libraries.find(library.name());
    if (own == libraries.end() || !taken.insert(library.name()).second) {
      continue;
    }
    library.set_binary_path(Path(library.binary_path()).filename().string());
    RETURN_IF_ERROR(CheckSoname(library.binary_path(), own->second.soname));
    if (!library.kernels_path().empty()) {
      library.set_kernels_path(library.name() + "/library");
    }
    *adapted.add_libraries() = library;
  }
  if (taken.empty()) {
    return absl::NotFoundError(
        absl::StrCat(path.string(), " has no library that it would replace"));
  }
  if (!artifact.os().empty() && artifact.os() != os) {
    return Mismatch(absl::StrCat("it is for ", artifact.os(),
                                 ", but the program is for ", os));
  }
  const uint32_t needed = artifact.needs().hip_major();
  if (needed != 0 && hip_major != 0 && needed != hip_major) {
    return Mismatch(absl::StrCat("it is for ROCm ", needed,
                                 ", but the program has ROCm ", hip_major));
  }
  return adapted;
}

}  // namespace gfxdepot::agent
