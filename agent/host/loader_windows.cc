#include <re2/re2.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "agent/host/loader.h"
#include "agent/host/platform.h"
#include "base/version.h"
#include "os/file.h"
#include "os/identity.h"
#include "os/places_windows.h"

namespace gfxdepot::agent {
namespace {

using Folders = std::vector<Path>;

// Its file has no number in its name.
constexpr int kUnnumberedHip = 5;

void Append(Folders more, Folders& folders) {
  std::ranges::move(more, std::back_inserter(folders));
}

Folders NewestLike(const Path& base, const std::string& pattern) {
  Folders found = PathsLike(base, pattern);
  std::ranges::sort(found, std::greater(),
                    [](const Path& path) { return Version(path.string()); });
  return found;
}

// A relative one would make the working folder decide what is loaded. A `name`
// that ends in "*" stands for all that start so.
Folders AbsoluteIn(const Variables& variables, absl::string_view name) {
  const bool open_ended = absl::ConsumeSuffix(&name, "*");
  Folders folders;
  for (const auto& [other, value] : variables) {
    if (open_ended ? !absl::StartsWith(other, name) : other != name) continue;
    for (const Path part : absl::StrSplit(value, ';')) {
      if (part.is_absolute()) folders.push_back(part);
    }
  }
  return folders;
}

// For a place of data/programs.tsv, which explains its forms.
Folders PathsAt(const std::string& place, const Variables& variables) {
  Folders paths;
  if (place.starts_with('@')) {
    for (const Path& file : PathsAt(place.substr(1), variables)) {
      const std::string text = ReadSavedText(file, 4096).value_or("");
      const Path named = absl::StripAsciiWhitespace(text);
      if (named.is_absolute() && Exists(named)) paths.push_back(named);
    }
    return paths;
  }
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(place, absl::MaxSplits('/', 1));
  const std::string& start = parts.first;
  Folders bases = {HomeFolder("")};
  if (start == "^") bases = EverydayFolders();
  if (start.starts_with('%')) {
    bases = AbsoluteIn(variables, start.substr(1, start.size() - 2));
  }
  for (const Path& base : bases) Append(NewestLike(base, parts.second), paths);
  return paths;
}

void AddWheels(const Path& site, Folders& folders) {
  Append(NewestLike(site, "_rocm_sdk_core*/bin"), folders);
}

void AddLibrariesIn(const Path& folder, LibraryFiles& files) {
  for (const std::string& name : NamesIn(folder)) {
    if (absl::EndsWithIgnoreCase(name, ".dll")) {
      files.try_emplace(name, folder / name);
    }
  }
}

}  // namespace

const char* const kCommandEnding = ".exe";

bool LibraryNameOrder::operator()(const std::string& one,
                                  const std::string& other) const {
  return std::ranges::lexicographical_compare(
      one, other, {}, absl::ascii_tolower, absl::ascii_tolower);
}

std::string LibraryFileName(absl::string_view library,
                            std::optional<int> major) {
  const bool numbered = library == kHipLibrary && major > kUnnumberedHip;
  return absl::StrCat(library, numbered ? absl::StrCat("_", *major) : "",
                      ".dll");
}

std::optional<int> MajorInName(absl::string_view library,
                               absl::string_view file) {
  static const RE2& form = *new RE2(R"((?i)amdhip64(?:_(\d{1,3}))?\.dll)");
  std::string digits;
  if (library != kHipLibrary ||
      !RE2::FullMatch({file.data(), file.size()}, form, &digits)) {
    return std::nullopt;
  }
  return digits.empty() ? kUnnumberedHip : std::stoi(digits);
}

LibraryFiles LoaderLibraries(const Variables& variables) {
  LibraryFiles files;
  const Path system = SystemFolder();
  AddLibrariesIn(system, files);
  for (const Path& folder : AbsoluteIn(variables, kLibraryPath)) {
    if (!IsSameFile(folder, system)) AddLibrariesIn(folder, files);
  }
  return files;
}

std::vector<Path> NamedRocmFolders(const Variables& variables) {
  Folders folders;
  for (const char* name : {"HIP_PATH", "ROCM_PATH", "ROCM_HOME"}) {
    for (const Path& prefix : AbsoluteIn(variables, name)) {
      folders.push_back(prefix / "bin");
    }
  }
  for (const Path& site : AbsoluteIn(variables, "PYTHONPATH")) {
    AddWheels(site, folders);
  }
  for (const char* name : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    for (const Path& prefix : AbsoluteIn(variables, name)) {
      AddWheels(prefix / "Lib/site-packages", folders);
    }
  }
  return folders;
}

// Each SDK has a variable of its own, such as HIP_PATH_62.
std::vector<Path> UsualRocmFolders(const Variables& variables) {
  Folders folders = NewestLike(ProgramsFolder(), "AMD/ROCm/*/bin");
  Append(PathsAt("%HIP_PATH_*%/bin", variables), folders);
  return folders;
}

std::vector<Path> ProgramsRocmFolders(const Variables& variables) {
  Folders folders;
  for (const gpu::KnownProgram& known : gpu::KnownPrograms()) {
    for (const Path& path : InstalledPaths(known, {}, variables)) {
      Append(RocmFoldersOfProgram(path), folders);
    }
  }
  return folders;
}

std::vector<Path> RocmFoldersOfProgram(const Path& path) {
  const Path top = IsFolder(path) ? path : path.parent_path();
  Folders folders = {top};
  for (const char* inner :
       {"bin", "rocm*", "lib/ollama", "lib/ollama/rocm*", "vendor/*/bin",
        "extensions/backends/vendor/*/bin"}) {
    Append(NewestLike(top, inner), folders);
  }
  AddWheels(top, folders);
  AddWheels(top / "Lib/site-packages", folders);
  return folders;
}

std::vector<Path> InstalledPaths(const gpu::KnownProgram& known,
                                 const Path& /*machine*/,
                                 const Variables& variables) {
  Folders paths;
  for (const std::string& place : known.windows_places) {
    Append(PathsAt(place, variables), paths);
  }
  return paths;
}

std::vector<Path> CompanionFolders(const Path& hip_folder) {
  Folders folders = {hip_folder};
  // pip puts the maths libraries in a package of their own.
  const Path package = hip_folder.parent_path();
  if (package.filename().string().starts_with("_rocm_sdk_")) {
    Append(NewestLike(package.parent_path(), "_rocm_sdk_libraries*/bin"),
           folders);
  }
  // The driver has HIP alone, and the SDK the rest.
  if (hip_folder == SystemFolder()) {
    Append(PathsAt("%HIP_PATH%/bin", ChangedEnvironment({})), folders);
  }
  return folders;
}

// The system's folder comes before PATH, so no folder there can stand in for
// its runtimes.
bool IsCLibrary(absl::string_view /*file*/) { return false; }
bool HoldsLanguageRuntime(const Path& /*folder*/) { return false; }

}  // namespace gfxdepot::agent
