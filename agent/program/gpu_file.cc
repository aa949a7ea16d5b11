#include "agent/program/gpu_file.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "agent/host/library_file.h"
#include "agent/host/loader.h"
#include "agent/host/platform.h"
#include "artifact/formats/names.h"
#include "base/status.h"
#include "gpu/releases.h"
#include "gpu/tables.h"

namespace gfxdepot::agent {
namespace {

constexpr char kOnlyArchives[] = "ROCM_KPACK_PATH";
constexpr char kFirstArchives[] = "ROCM_KPACK_PATH_PREFIX";

// Empty if the library finds none.
Path KernelsFolderOf(const Path& file, const gpu::KnownLibrary& known,
                     Variables variables) {
  const Path named = variables[known.kernels_variable];
  if (!named.empty()) return IsFolder(named) ? named : Path();
  for (const Path& own : {file, RealOrSame(file)}) {
    std::vector<Path> places =
        VersionedKernelsIn(own.parent_path() / known.kernels_folder);
    std::ranges::reverse(places);
    for (const gpu::KernelPlace& place : gpu::KernelPlacesOf(known.name)) {
      places.push_back(own.parent_path() / place.path);
    }
    const auto found = std::ranges::find_if(places, IsFolder);
    if (found != places.end()) return RealOrSame(*found);
  }
  return {};
}

std::vector<Path> ArchivesOf(const Path& file, Variables variables) {
  std::vector<Path> archives;
  const auto add_listed = [&](const char* name) {
    for (const absl::string_view path :
         absl::StrSplit(variables[name], kPathSeparator, absl::SkipEmpty())) {
      archives.emplace_back(path);
    }
  };
  add_listed(kOnlyArchives);
  if (!archives.empty()) return archives;
  add_listed(kFirstArchives);
  const Path folder = RealOrSame(file).parent_path();
  for (const std::string& place : KpackMarkerOf(file).search_paths) {
    for (const Path& archive :
         PathsLike(Path(place).is_absolute() ? Path("/") : folder,
                   absl::StrReplaceAll(place, {{"@GFXARCH@", "*"}}))) {
      archives.push_back(RealOrSame(archive));
    }
  }
  return archives;
}

}  // namespace

absl::StatusOr<std::optional<GpuFile>> ReadGpuFile(
    const Path& file, const artifact::InstalledBinary& binary,
    const Variables& variables, artifact::InstalledCodeReader& reader) {
  const v1::HostBinary& facts = binary.layout.binary;
  GpuFile read = {
      .path = file, .soname = facts.soname(), .loadable = facts.shared()};
  read.code.library.set_name(binary.name);
  if (binary.may_hold_code()) {
    if (binary.layout.kpack_marker.size > 0) {
      read.archives = ArchivesOf(file, variables);
    }
    ASSIGN_OR_RETURN(read.code,
                     reader.ReadCode(file, binary.name, read.archives));
  }
  const gpu::KnownLibrary* known = gpu::FindKnownLibrary(binary.name);
  if (known != nullptr && !known->kernels_folder.empty()) {
    read.kernels_folder = KernelsFolderOf(file, *known, variables);
    read.kernels.emplace().set_name(binary.name);
    if (!read.kernels_folder.empty()) {
      ASSIGN_OR_RETURN(read.kernels,
                       reader.ReadKernels(read.kernels_folder, binary.name));
    }
  }
  if (!read.code.for_gpu && !read.kernels) return std::nullopt;
  return read;
}

Path FileForNeed(const Path& folder, const std::string& need) {
  if (Exists(folder / need)) return folder / need;
  Path plain = folder / LibraryFileName(artifact::LibraryNameOf(need));
  const auto binary = artifact::ReadInstalledBinary(plain);
  if (binary.ok() && binary->layout.binary.soname() == need) return plain;
  return {};
}

std::vector<Path> VersionedKernelsIn(const Path& folder) {
  std::vector<Path> places = PathsLike(folder, "*/library");
  std::erase_if(places, [](const Path& place) {
    return !absl::ascii_isdigit(place.parent_path().filename().string()[0]);
  });
  return places;
}

std::vector<std::string> CodePathVariables() {
  std::vector<std::string> names = {kOnlyArchives, kFirstArchives};
  for (const gpu::KnownLibrary& known : gpu::KnownLibraries()) {
    names.insert(names.end(), {known.kernels_variable, known.file_variable});
  }
  std::erase(names, "");
  return names;
}

std::optional<GpuFile> ExamineLibrary(const Path& file) {
  const auto binary = artifact::ReadInstalledBinary(file);
  if (!binary.ok()) return std::nullopt;
  artifact::InstalledCodeReader reader(artifact::Depth::kHeaders);
  return ReadGpuFile(file, *binary, {}, reader).value_or(std::nullopt);
}

}  // namespace gfxdepot::agent
