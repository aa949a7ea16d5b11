#include "agent/host/runtimes.h"

#include <algorithm>
#include <functional>
#include <set>

#include "absl/strings/match.h"
#include "agent/host/library_file.h"
#include "agent/host/loader.h"
#include "agent/host/platform.h"
#include "base/version.h"
#include "gpu/releases.h"
#include "os/lookup.h"

namespace gfxdepot::agent {
namespace {

// The checker does not know the structures of an older one.
constexpr int kOldestHip = 5;

std::vector<Path> CandidateFolders(const Variables& variables,
                                   const std::vector<Path>& known) {
  std::vector<Path> folders = NamedRocmFolders(variables);
  folders.insert(folders.end(), known.begin(), known.end());
  std::ranges::move(UsualRocmFolders(variables), std::back_inserter(folders));
  std::ranges::move(ProgramsRocmFolders(variables),
                    std::back_inserter(folders));
  std::set<Path> seen;
  std::erase_if(folders, [&](const Path& folder) {
    const absl::StatusOr<Path> real = RealPath(folder);
    return !real.ok() || !seen.insert(*real).second;
  });
  return folders;
}

using Majors = std::set<int, std::greater<>>;

// Of the library's files that the loader finds, or that are in `folders`.
Majors MajorsOf(absl::string_view library, const LibraryFiles& by_loader,
                const std::vector<Path>& folders) {
  Majors majors;
  const auto note = [&](const std::string& file) {
    if (const auto major = MajorInName(library, file)) majors.insert(*major);
  };
  for (const auto& [file, path] : by_loader) note(file);
  for (const Path& folder : folders) {
    std::ranges::for_each(NamesIn(folder), note);
  }
  return majors;
}

std::vector<std::string> Locations(int major, const Variables& variables) {
  const std::string name = LibraryFileName(kHipLibrary, major);
  std::vector<std::string> locations = {name};
  for (const Path& folder : FoldersWithHip(major, variables)) {
    locations.push_back((folder / name).string());
  }
  return locations;
}

// The major version in the library's file name, in that release of ROCm.
std::optional<int> MajorInRelease(const std::string& library,
                                  const Version& rocm) {
  if (library == "hipblaslt") return rocm < Version("7") ? 0 : 1;
  if (library != "rocblas") return std::nullopt;
  if (rocm < Version("5.6")) return 0;
  if (rocm < Version("6")) return 3;
  return rocm < Version("7") ? 4 : 5;
}

}  // namespace

int HipMajorOf(const v1::RuntimeNeeds& needs) {
  if (needs.hip_major() != 0) return needs.hip_major();
  const gpu::HipRelease hip = gpu::HipOfRocm(needs.rocm_version());
  return hip.or_later ? 0 : hip.major();
}

Runtimes InstalledRuntimes(int major, const EnvironmentChanges& environment) {
  const Variables variables = ChangedEnvironment(environment);
  if (major != 0) return {Locations(major, variables)};
  Runtimes runtimes;
  for (const int each : MajorsOf(kHipLibrary, LoaderLibraries(variables),
                                 CandidateFolders(variables, {}))) {
    if (each >= kOldestHip) runtimes.push_back(Locations(each, variables));
  }
  if (runtimes.empty()) runtimes.push_back({LibraryFileName(kHipLibrary)});
  return runtimes;
}

Runtimes RuntimesOfProgram(const Path& path) {
  Runtimes runtimes;
  for (const Path& folder : RocmFoldersOfProgram(path)) {
    for (const int major : MajorsOf(kHipLibrary, {}, {folder})) {
      runtimes.push_back({folder / LibraryFileName(kHipLibrary, major)});
    }
  }
  return runtimes;
}

void AddHipFolder(const std::vector<std::string>& locations,
                  EnvironmentChanges& environment) {
  if (locations.size() < 2) return;
  Variables variables = ChangedEnvironment(environment);
  const std::string folder = Path(locations[1]).parent_path();
  if (LoaderLibraries(variables).contains(locations[0]) ||
      HoldsLanguageRuntime(folder) || !FitsLibraryPath(folder)) {
    return;
  }
  const std::string& path = variables[kLibraryPath];
  environment[kLibraryPath] =
      path.empty() ? folder : path + kPathSeparator + folder;
}

std::vector<Path> FoldersWithHip(int major, const Variables& variables,
                                 const std::vector<Path>& known) {
  std::vector<Path> folders = CandidateFolders(variables, known);
  std::erase_if(folders, [&](const Path& folder) {
    return !ExamineTarget(folder / LibraryFileName(kHipLibrary, major)).ok();
  });
  return folders;
}

std::string HostLibraryFor(const std::string& library,
                           const v1::RuntimeNeeds& needs,
                           const EnvironmentChanges& environment) {
  if (needs.rocm_version().empty()) return "";
  std::optional<int> major =
      MajorInRelease(library, Version(needs.rocm_version()));
  if (!major) return "";
  const Variables variables = ChangedEnvironment(environment);
  const LibraryFiles by_loader = LoaderLibraries(variables);
  const std::vector<std::string> hip =
      InstalledRuntimes(HipMajorOf(needs), environment).front();
  std::vector<Path> folders;
  if (by_loader.contains(hip.front())) {
    folders = CompanionFolders(by_loader.at(hip.front()).parent_path());
  } else if (hip.size() > 1) {
    folders = CompanionFolders(Path(hip[1]).parent_path());
  }
  if (gpu::HipOfRocm(needs.rocm_version()).or_later) {
    const Majors found = MajorsOf(library, by_loader, folders);
    if (!found.empty()) major = std::max(*major, *found.begin());
  }
  std::string name = LibraryFileName(library, major);
  if (by_loader.contains(name)) return name;
  for (const Path& folder : folders) {
    if (Exists(folder / name)) return (folder / name).string();
  }
  return name;
}

// With ROCM_KPACK_ENABLED, hip_fatbin.cpp calls that function of rocm_kpack,
// which is a library of its own or linked in. Without, it names neither.
bool ReadsKpack(const Path& hip) {
  return HoldsText(hip, "rocm_kpack") ||
         HoldsText(hip, "kpack_load_code_object");
}

}  // namespace gfxdepot::agent
