#include "agent/root/kernel_paths.h"

#include <algorithm>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "agent/host/library_file.h"
#include "agent/host/platform.h"
#include "artifact/formats/code_file.h"
#include "artifact/formats/names.h"
#include "artifact/manifest.h"
#include "gpu/releases.h"
#include "gpu/tables.h"
#include "os/lookup.h"

namespace gfxdepot::agent {
namespace {

// Whether the library's own search is sure to end at `kernels`.
bool FindsByItself(const std::string& library, const Path& binary,
                   const Path& kernels, int hip_major) {
  const Path folder = binary.parent_path();
  // It takes for its own file the last loaded one whose path has this in it.
  if (absl::StrContains(folder.string(), library + ".")) return false;
  const Path wanted = RealOrSame(kernels);
  bool finds = false;
  for (const gpu::KernelPlace& place : gpu::KernelPlacesOf(library)) {
    const absl::StatusOr<Path> found = RealPath(folder / place.path);
    if (!found.ok()) continue;
    if (*found != wanted) return false;
    // A library that links no HIP is no older than any.
    finds |=
        place.hip_major && (hip_major == 0 || *place.hip_major <= hip_major);
  }
  if (finds) return true;
  // A distribution's build has a place of its own compiled in. The end of a
  // longer text would be an absolute path, into the system's files.
  const std::string none(1, '\0');
  absl::string_view inner = kernels.string();
  return absl::ConsumePrefix(&inner, folder.string()) &&
         absl::StartsWith(inner, "/" + library + "/") &&
         HoldsText(binary, absl::StrCat(none, inner, none));
}

// The subfolders for each processor that hold an index, in the devices' order.
std::vector<Path> ArchFolders(const Path& kernels, const v1::Choice& choice) {
  std::vector<Path> folders;
  std::vector<std::string> names = NamesIn(kernels);
  for (const v1::DeviceFit& device : choice.devices()) {
    for (const std::string& name : names) {
      const auto target = artifact::ParseTarget(name);
      const Path folder = kernels / name;
      if (target &&
          target->processor().name() == device.effective_processor() &&
          std::ranges::count(folders, folder) == 0 &&
          std::ranges::count(NamesIn(folder), artifact::Role::kIndex,
                             artifact::RoleOf) > 0) {
        folders.push_back(folder);
      }
    }
  }
  return folders;
}

// Given a folder, only rocBLAS from 6.1.2 on goes on to a processor's own.
Path FolderToName(const std::string& library, const Path& kernels,
                  const v1::Choice& choice) {
  const std::vector<Path> folders = ArchFolders(kernels, choice);
  if (folders.empty() || (folders.size() > 1 && library == "rocblas")) {
    return kernels;
  }
  return folders.front();
}

// Newer packs have one for each processor, perhaps compressed. The library adds
// ".zlib" by itself. Empty if there is none.
std::string FileToName(const std::string& file, const Path& kernels,
                       const Path& named, const v1::Choice& choice) {
  std::vector<Path> candidates;
  const size_t dot = file.rfind('.');
  for (const v1::DeviceFit& device : choice.devices()) {
    const std::string& processor = device.effective_processor();
    const std::string own =
        absl::StrCat(file.substr(0, dot), "_", processor, file.substr(dot));
    candidates.insert(candidates.end(),
                      {named / own, kernels / processor / own});
  }
  candidates.insert(candidates.end(), {named / file, kernels / file});
  for (const Path& path : candidates) {
    if (Exists(path) || Exists(path.string() + ".zlib")) return path.string();
  }
  return "";
}

void AddTensilePaths(const Path& tree, const v1::Install& install,
                     const v1::Library& library, Variables& variables) {
  const gpu::KnownLibrary* known = gpu::FindKnownLibrary(library.name());
  if (known == nullptr || known->kernels_variable.empty()) return;
  const Path kernels = library.kernels_path() == artifact::kTopFolder
                           ? tree
                           : tree / library.kernels_path();
  if (!library.binary_path().empty() &&
      FindsByItself(library.name(), tree / library.binary_path(), kernels,
                    install.artifact().needs().hip_major())) {
    ClearTensilePaths(library.name(), variables);
    return;
  }
  const Path named = FolderToName(library.name(), kernels, install.choice());
  variables.emplace(known->kernels_variable, named.string());
  if (known->file.empty()) return;
  variables.emplace(known->file_variable,
                    FileToName(known->file, kernels, named, install.choice()));
}

bool FindsArchives(const Path& binary, const KpackMarker& marker,
                   const v1::Library& library) {
  for (const std::string& path : marker.search_paths) {
    for (const v1::TargetCode& code : library.targets()) {
      for (const std::string& target :
           {code.id(), gpu::ProcessorNameOf(code.id())}) {
        if (Exists(binary.parent_path() /
                   absl::StrReplaceAll(path, {{"@GFXARCH@", target}}))) {
          return true;
        }
      }
    }
  }
  return false;
}

// The archives in the tree that hold code under the marker's name. All of them,
// if the binary with the marker is a program's own.
std::vector<std::string> ArchivesOf(const Path& tree,
                                    const KpackMarker& marker) {
  const auto is_its = [&](const v1::CodeUnit& unit) {
    return marker.name.empty() ||
           artifact::BinaryOfKpackUnit(unit.kpack_name()) == marker.name;
  };
  std::vector<std::string> archives;
  WalkFolder(tree, [&](const std::string& inner, const FileInfo&) {
    if (!inner.ends_with(".kpack") || !FitsLibraryPath(inner)) return true;
    const auto facts = artifact::ScanFileAt(tree / inner);
    if (facts.ok() && std::ranges::any_of(facts->units(), is_its)) {
      archives.push_back((tree / inner).string());
    }
    return true;
  });
  return archives;
}

// HIP takes the first archive that has the device's target, whichever library
// it is for. So any archive that a variable names can hide the right one.
void AddKpackPaths(const Path& tree, const v1::Library& library,
                   Variables& variables) {
  variables.emplace("ROCM_KPACK_PATH", "");
  variables.emplace("ROCM_KPACK_DISABLE", "");
  std::string& first = variables["ROCM_KPACK_PATH_PREFIX"];
  const Path binary = tree / library.binary_path();
  const KpackMarker marker = KpackMarkerOf(binary);
  if (first.empty() && !FindsArchives(binary, marker, library)) {
    first = absl::StrJoin(ArchivesOf(tree, marker), kPathSeparator);
  }
}

}  // namespace

void AddKernelPaths(const Path& tree, const v1::Install& install,
                    const v1::Library& library, Variables& variables) {
  if (!library.kernels_path().empty()) {
    AddTensilePaths(tree, install, library, variables);
  }
  if (library.in_kpack()) AddKpackPaths(tree, library, variables);
}

void ClearTensilePaths(const std::string& library, Variables& variables) {
  const gpu::KnownLibrary* known = gpu::FindKnownLibrary(library);
  if (known == nullptr || known->kernels_variable.empty()) return;
  variables.emplace(known->kernels_variable, "");
  if (!known->file.empty()) variables.emplace(known->file_variable, "");
}

}  // namespace gfxdepot::agent
