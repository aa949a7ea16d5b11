#include <re2/re2.h>

#include <algorithm>
#include <functional>
#include <iterator>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "agent/host/loader.h"
#include "agent/host/platform.h"
#include "base/version.h"
#include "os/file.h"

namespace gfxdepot::agent {
namespace {

using Folders = std::vector<Path>;

// The entries whose names start so, the highest version first.
Folders Newest(const Path& folder, absl::string_view start) {
  std::vector<std::string> names = NamesIn(folder);
  std::erase_if(names, [&](const std::string& name) {
    return !absl::StartsWith(name, start);
  });
  std::ranges::sort(names, std::greater(),
                    [](const std::string& name) { return Version(name); });
  Folders found;
  for (const std::string& name : names) found.push_back(folder / name);
  return found;
}

// A relative one would make the working folder decide what is loaded.
Folders AbsoluteIn(const Variables& variables, const std::string& name) {
  Folders folders;
  if (!variables.contains(name)) return folders;
  for (const absl::string_view part : absl::StrSplit(variables.at(name), ':')) {
    if (Path(part).is_absolute()) folders.emplace_back(part);
  }
  return folders;
}

// TheRock's packages lie side by side in PREFIX/core-VERSION. Those built with
// a sanitizer are in core-asan-VERSION, and load only into such programs.
void AddRocm(const Path& prefix, Folders& folders) {
  folders.insert(folders.end(),
                 {prefix / "lib", prefix / "lib64", prefix / "core/lib"});
  for (const Path& core : Newest(prefix, "core-")) {
    if (!core.filename().string().starts_with("core-asan")) {
      folders.push_back(core / "lib");
    }
  }
}

void AddSitePackages(const Path& site, Folders& folders) {
  for (const Path& package : Newest(site, "_rocm_sdk_core")) {
    folders.push_back(package / "lib");
  }
}

void AddPython(const Path& prefix, Folders& folders) {
  for (const char* lib : {"lib", "lib64"}) {
    for (const Path& python : Newest(prefix / lib, "python3")) {
      AddSitePackages(python / "site-packages", folders);
      AddSitePackages(python / "dist-packages", folders);
    }
  }
}

void AddLibrariesIn(const Path& folder, LibraryFiles& files) {
  for (const std::string& name : NamesIn(folder)) {
    if (absl::StrContains(name, ".so")) files.try_emplace(name, folder / name);
  }
}

// Every format of the cache ends in its paths, each a C string.
void AddCachedLibraries(LibraryFiles& files) {
  const std::string cache = ReadFile("/etc/ld.so.cache").value_or("");
  for (const absl::string_view text :
       absl::StrSplit(cache, absl::ByChar('\0'), absl::SkipEmpty())) {
    if (text.front() != '/' || !absl::StrContains(text, ".so") ||
        absl::StrContains(text, "/i386-") ||
        absl::StrContains(text, "/lib32/")) {
      continue;
    }
    files.try_emplace(Path(text).filename().string(), text);
  }
}

}  // namespace

const char* const kCommandEnding = "";

bool LibraryNameOrder::operator()(const std::string& one,
                                  const std::string& other) const {
  return one < other;
}

std::string LibraryFileName(absl::string_view library,
                            std::optional<int> major) {
  return absl::StrCat("lib", library, ".so",
                      major ? absl::StrCat(".", *major) : "");
}

std::optional<int> MajorInName(absl::string_view library,
                               absl::string_view file) {
  int major = 0;
  if (absl::ConsumePrefix(&file, "lib") &&
      absl::ConsumePrefix(&file, library) &&
      absl::ConsumePrefix(&file, ".so.") && absl::SimpleAtoi(file, &major)) {
    return major;
  }
  return std::nullopt;
}

LibraryFiles LoaderLibraries(const Variables& variables) {
  LibraryFiles files;
  if (variables.contains(kLibraryPath)) {
    for (const absl::string_view folder :
         absl::StrSplit(variables.at(kLibraryPath), absl::ByAnyChar(":;"),
                        absl::SkipEmpty())) {
      AddLibrariesIn(folder, files);
    }
  }
  AddCachedLibraries(files);
  // The loader's own folders need no entry in the cache.
  for (const char* folder :
       {"/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64",
        "/usr/lib"}) {
    AddLibrariesIn(folder, files);
  }
  return files;
}

std::vector<Path> NamedRocmFolders(const Variables& variables) {
  Folders folders;
  for (const char* name : {"ROCM_PATH", "HIP_PATH", "ROCM_HOME"}) {
    for (const Path& prefix : AbsoluteIn(variables, name)) {
      AddRocm(prefix, folders);
    }
  }
  for (const Path& site : AbsoluteIn(variables, "PYTHONPATH")) {
    AddSitePackages(site, folders);
  }
  for (const Path& prefix : AbsoluteIn(variables, "VIRTUAL_ENV")) {
    AddPython(prefix, folders);
  }
  for (const Path& prefix : AbsoluteIn(variables, "CONDA_PREFIX")) {
    AddPython(prefix, folders);
    folders.push_back(prefix / "lib");
  }
  return folders;
}

std::vector<Path> UsualRocmFolders(const Variables& variables) {
  Folders folders;
  AddRocm("/opt/rocm", folders);
  for (const Path& prefix : Newest("/opt", "rocm-")) AddRocm(prefix, folders);
  // An image often has its environment on the path, and not activated.
  for (const Path& bin : AbsoluteIn(variables, "PATH")) {
    const Path prefix = RealPath(bin / "..").value_or(bin);
    if (prefix == "/" || prefix == "/usr" || prefix == "/usr/local" ||
        !Exists(bin / "python3")) {
      continue;
    }
    AddPython(prefix, folders);
    if (Exists(prefix / "conda-meta")) folders.push_back(prefix / "lib");
  }
  for (const Path& base : AbsoluteIn(variables, "PYTHONUSERBASE")) {
    AddPython(base, folders);
  }
  for (const Path& home : AbsoluteIn(variables, "HOME")) {
    AddPython(home / ".local", folders);
  }
  AddPython("/usr/local", folders);
  AddPython("/usr", folders);
  return folders;
}

// The kernel names each GPU's processor, so no HIP has to.
std::vector<Path> ProgramsRocmFolders(const Variables& /*variables*/) {
  return {};
}

std::vector<Path> RocmFoldersOfProgram(const Path& /*path*/) { return {}; }

std::vector<Path> InstalledPaths(const gpu::KnownProgram& known,
                                 const Path& machine,
                                 const Variables& variables) {
  Folders paths;
  const Path home = Variables(variables)["HOME"];
  for (const std::string& place : known.places) {
    const bool own = place.starts_with("~/");
    if (own && !home.is_absolute()) continue;
    std::ranges::move(
        PathsLike(own ? home : machine, place.substr(own ? 2 : 1)),
        std::back_inserter(paths));
  }
  return paths;
}

std::vector<Path> CompanionFolders(const Path& hip_folder) {
  Folders folders = {hip_folder};
  // pip puts the maths libraries in a package of their own.
  const Path package = hip_folder.parent_path();
  if (package.filename().string().starts_with("_rocm_sdk_")) {
    for (const Path& other :
         Newest(package.parent_path(), "_rocm_sdk_libraries")) {
      folders.push_back(other / "lib");
    }
  }
  for (const char* inner : {"rocm_sysdeps/lib", "host-math/lib", "llvm/lib"}) {
    folders.push_back(hip_folder / inner);
  }
  return folders;
}

bool IsCLibrary(absl::string_view file) {
  static const RE2 kParts(
      R"((ld-linux.*|lib(c|m|mvec|dl|rt|pthread|resolv|util|anl))\.so.*)");
  return RE2::FullMatch(std::string(file), kParts);
}

bool HoldsLanguageRuntime(const Path& folder) {
  return std::ranges::any_of(NamesIn(folder), [](const std::string& name) {
    return IsCLibrary(name) || name.starts_with("libstdc++.so") ||
           name.starts_with("libc++.so") || name.starts_with("libgcc_s.so");
  });
}

}  // namespace gfxdepot::agent
