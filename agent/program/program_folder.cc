#include "agent/program/program_folder.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "agent/host/platform.h"
#include "agent/program/gpu_file.h"
#include "agent/program/outline.h"
#include "agent/root/root.h"
#include "artifact/formats/names.h"
#include "artifact/library_unit.h"
#include "base/status.h"

namespace gfxdepot::agent {
namespace {

// From the top of a Python environment to its torch/lib, and one more.
constexpr int kSearchDepth = 6;

bool IsRocmFile(const std::string& file) {
  return artifact::IsSharedLibraryName(file) &&
         IsRocmLibrary(artifact::LibraryNameOf(file));
}

// Whether `folder` is one; adds its sub-folders to `deeper`. TheRock has a
// second folder with links to the libraries, which is none.
bool HoldsRocm(const Path& folder, std::vector<Path>& deeper) {
  for (const std::string& name : NamesIn(folder)) {
    if (name == kSwapFolder ||
        (IsRocmFile(name) && !ReadLink(folder / name).ok())) {
      return true;
    }
    const absl::StatusOr<FileInfo> info = ExamineEntry(folder / name);
    if (info.ok() && info->type == FileType::kFolder) {
      deeper.push_back(folder / name);
    }
  }
  return false;
}

std::set<std::string> NearestCopies(const Path& top) {
  std::set<std::string> found;
  std::vector<Path> level = {top};
  for (int depth = 0; depth <= kSearchDepth && found.empty(); ++depth) {
    for (const Path& folder : std::exchange(level, {})) {
      if (HoldsRocm(folder, level)) found.insert(folder);
    }
  }
  return found;
}

// Empty if it would load nothing that was put there.
Path OwnFolderOf(const BackEnd& back_end) {
  if (back_end.shares_rocm) return {};
  return back_end.copy.empty() ? back_end.folder : back_end.copy;
}

absl::Status SharesItsRocm(const ProgramPlace& place) {
  return absl::InvalidArgumentError(absl::StrCat(
      place.path.string(),
      " takes its ROCm libraries from outside its folder, and would not load "
      "any that were put there. `gfxdepot fix --from` gives it libraries of "
      "its own"));
}

// The folder's libraries, whether or not a back end is known to load them.
void AddLibrariesIn(ProgramFolder& program) {
  for (const std::string& file : NamesIn(program.path)) {
    if (IsRuntimeFile(file)) program.runtime_files.push_back(file);
    if (!IsRocmFile(file)) continue;
    std::string& soname = program.libraries[artifact::LibraryNameOf(file)];
    const auto binary = artifact::ReadInstalledBinary(program.path / file);
    if (binary.ok() && soname.empty()) soname = binary->layout.binary.soname();
  }
}

}  // namespace

absl::StatusOr<Path> FindProgramFolder(const ProgramPlace& place,
                                       uint32_t hip_major) {
  std::vector<Path> deeper;
  if (HoldsRocm(place.path, deeper)) return place.path;
  Path swapped = FindSwappedFolder(place);
  if (!swapped.empty() && hip_major == 0) return swapped;
  ASSIGN_OR_RETURN(auto back_ends,
                   ExamineProgram(place, ChangedEnvironment({})));
  const auto is_for_another = [&](const BackEnd& back_end) {
    return back_end.hip_major != hip_major;
  };
  if (!absl::c_all_of(back_ends, is_for_another)) {
    std::erase_if(back_ends, is_for_another);
  }
  std::set<std::string> found;
  for (const BackEnd& back_end : back_ends) found.insert(OwnFolderOf(back_end));
  found.erase("");
  if (!swapped.empty() && (found.empty() || found.contains(swapped))) {
    return swapped;
  }
  if (found.size() == 1) return Path(*found.begin());
  if (!back_ends.empty() && found.empty()) return SharesItsRocm(place);
  return absl::InvalidArgumentError(
      found.empty()
          ? absl::StrCat(
                place.path.string(),
                " has no ROCm library to replace. Give the folder "
                "that holds the program's librocblas.so or rocblas.dll")
          : absl::StrCat(place.path.string(),
                         " has several copies of ROCm. Give one of ",
                         absl::StrJoin(found, ", ")));
}

Path FindSwappedFolder(const ProgramPlace& place) {
  const Path around =
      place.top.empty() ? FolderAround(place.binary) : place.top;
  for (const Path& top : {IsFolder(place.path) ? place.path : Path(), around}) {
    if (top.empty()) continue;
    for (const Path folder : NearestCopies(top)) {
      if (Exists(folder / kSwapFolder)) return folder;
    }
  }
  return {};
}

bool KeepsOwnKernels(const Path& folder, const std::string& library) {
  return library == artifact::kKpackUnit ||
         VersionedKernelsIn(folder / library).empty();
}

absl::StatusOr<ProgramFolder> ProgramFolder::Examine(const ProgramPlace& place,
                                                     const Path& folder,
                                                     Variables variables,
                                                     bool count_kernels) {
  for (const std::string& name : CodePathVariables()) variables.erase(name);
  ProgramFolder program = {folder, {}};
  ASSIGN_OR_RETURN(program.back_ends,
                   ExamineProgram(place, variables, count_kernels));
  const bool shares =
      absl::c_any_of(program.back_ends, [&](const BackEnd& one) {
        return one.shares_rocm && LiesIn(one.folder, folder);
      });
  std::erase_if(program.back_ends, [&](const BackEnd& back_end) {
    const Path own = OwnFolderOf(back_end);
    return !folder.empty() && !(LiesIn(own, folder) && LiesIn(folder, own));
  });
  if (program.back_ends.empty()) {
    if (shares) return SharesItsRocm(place);
    // No engine loads it, so it stands by itself.
    if (!folder.empty() && place.top != folder) {
      return Examine({folder, folder}, folder, variables, count_kernels);
    }
    return absl::FailedPreconditionError(
        absl::StrCat("no ROCm library in ", place.path.string(),
                     " can be read. Reinstall the program"));
  }
  const BackEnd first = program.main();
  std::erase_if(program.back_ends, [&](const BackEnd& back_end) {
    return back_end.os != first.os || back_end.hip_major != first.hip_major;
  });
  program.variables = std::move(variables);
  if (!folder.empty()) AddLibrariesIn(program);
  for (const GpuFile& file : first.gpu_files) {
    if (folder.empty() && IsRocmLibrary(file.name())) {
      program.libraries[file.name()] = file.soname;
    }
  }
  return program;
}

v1::Profile ProgramFolder::ProfileOn(v1::Profile host) const {
  const BackEnd& own = main();
  if (own.os != host.os()) {
    host.clear_glibc();
    host.clear_libstdcxx();
    host.clear_hip_versions();
  }
  host.set_os(own.os);
  host.set_cpu(own.cpu);
  if (own.hip_version.empty()) return host;
  // A folder with no runtime of its own uses the host's.
  std::string version = own.hip_version;
  for (const std::string& installed : host.hip_versions()) {
    if (!LiesIn(own.hip, own.copy) &&
        absl::StartsWith(installed, own.hip_version + ".")) {
      version = installed;
      break;
    }
  }
  host.clear_hip_versions();
  host.add_hip_versions(version);
  if (own.reads_kpack.has_value()) {
    host.clear_hip_traits();
    v1::Profile::HipTraits& traits = *host.add_hip_traits();
    traits.set_version(version);
    traits.set_reads_kpack(*own.reads_kpack);
  }
  return host;
}

absl::Status CheckNotRunning(const Path& folder) {
  std::set<Path> files;
  for (const std::string& name : NamesIn(folder)) {
    const auto binary = artifact::ReadInstalledBinary(folder / name);
    if (IsRocmFile(name) || (binary.ok() && binary->may_hold_code())) {
      files.insert(folder / name);
    }
  }
  const std::vector<std::string> users = ProcessesUsing(files);
  if (users.empty()) return absl::OkStatus();
  return WithReason(
      absl::AbortedError(absl::StrCat(
          absl::StrJoin(users, " and "), users.size() == 1 ? " is" : " are",
          " running with the libraries in ", folder.string(),
          ", which stay as they are. Stop it, and try again")),
      "PROGRAM_RUNNING");
}

}  // namespace gfxdepot::agent
