#include <windows.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "agent/host/loader.h"
#include "agent/host/platform.h"
#include "base/text.h"
#include "os/file.h"
#include "os/launch_windows.h"
#include "os/machine.h"
#include "os/places_windows.h"
#include "os/registry_windows.h"

namespace gfxdepot::agent {
namespace {

bool DeclaresUtf8(const Path& program) {
  HMODULE module = LoadLibraryExW(LongName(program).c_str(), nullptr,
                                  LOAD_LIBRARY_AS_DATAFILE);
  if (module == nullptr) return false;
  bool declares = false;
  if (HRSRC found = FindResourceW(module, L"#1", L"#24")) {
    const absl::string_view manifest(
        static_cast<const char*>(LockResource(LoadResource(module, found))),
        SizeofResource(module, found));
    declares = absl::StrContains(absl::AsciiStrToLower(manifest), ">utf-8</");
  }
  FreeLibrary(module);
  return declares;
}

bool CodePageSpells(const Path& path) {
  const std::wstring wide = Wide(path.string());
  BOOL lost = FALSE;
  if (GetACP() != CP_UTF8) {
    WideCharToMultiByte(CP_ACP, WC_NO_BEST_FIT_CHARS, wide.data(), wide.size(),
                        nullptr, 0, nullptr, &lost);
  }
  return !lost;
}

bool AllowsLongPaths() {
  const RegistryValue setting = {
      RegistryValue::Hive::kMachine,
      R"(SYSTEM\CurrentControlSet\Control\FileSystem)", "LongPathsEnabled"};
  return setting.Number() == 1;
}

}  // namespace

std::vector<std::string> ShellCommand(const std::string& line) {
  return {SystemFolder() / "cmd.exe", "/c", line};
}

bool IsRuntimeFile(const Path& path) {
  return MajorInName(kHipLibrary, path.filename().string()).has_value();
}

std::vector<std::string> LoaderFiles(const EnvironmentChanges& environment) {
  return absl::StrSplit(ChangedEnvironment(environment)[kLibraryPath], ';');
}

// PATH is for all commands, and comes after the driver's own HIP.
std::vector<Path> LoaderPaths(const Variables& /*variables*/) { return {}; }

const char* const kLibraryPath = "PATH";
const char* const kPathSeparator = ";";

bool FitsLibraryPath(absl::string_view folder) {
  return !absl::StrContains(folder, ';') && Printable(folder) == folder;
}

// A DLL has one name, by which the library path finds it.
void Preload(const std::string& /*file*/, Variables& /*variables*/) {}

std::vector<Path> LibrariesThatWin(const std::string& command,
                                   const Variables& ours) {
  std::vector<Path> winners;
  const Path beside =
      FindProgram(command, ChangedEnvironment({})).parent_path();
  if (beside.empty() || !ours.contains(kLibraryPath)) return winners;
  // The others are those of HIP's release.
  const Path folder =
      *absl::StrSplit(ours.at(kLibraryPath), kPathSeparator).begin();
  for (const Path& file : PathsLike(folder, "*.dll")) {
    if (Exists(beside / file.filename()) && RealOrSame(beside) != folder) {
      winners.push_back(beside / file.filename());
    }
  }
  return winners;
}

// rocBLAS asks for its own file's name, and opens its kernels, in the code page
// of the program.
std::string TroubleWithPath(const Path& folder, const Path& program) {
  if (!CodePageSpells(folder) && !DeclaresUtf8(program)) {
    return absl::StrCat("rocBLAS cannot find its kernels in ", folder.string(),
                        ": a program in this PC's code page, ", GetACP(),
                        ", cannot spell that name.");
  }
  if (IsTooDeep(folder) && !AllowsLongPaths()) {
    return absl::StrCat("rocBLAS cannot open its kernels in ", folder.string(),
                        ": their paths are longer than ", MAX_PATH - 1,
                        " characters.");
  }
  return "";
}

bool IsTooDeep(const Path& folder) {
  bool too_deep = false;
  WalkFolder(folder, [&](const std::string& inner, const FileInfo&) {
    too_deep |= Wide((folder / inner).string()).size() >= MAX_PATH;
    return !too_deep;
  });
  return too_deep;
}

Path MachineRoot() { return ProgramsFolder() / "gfxdepot/libraries"; }

// An administrator is the same user, and so has the same root.
Path OwnRoot() { return UserDataFolder() / "gfxdepot/libraries"; }

std::vector<Path> TemporaryFolders(const Variables& /*variables*/) {
  return {TemporaryPlace(), UserDataFolder()};
}

// The driver's own caches stay where they are.
void MakeHome(const Path& folder, const Variables& /*inherited*/,
              EnvironmentChanges& changes) {
  changes["TEMP"] = changes["TMP"] = folder.native();
}

Path CheckerFile() {
  return ProgramFile().parent_path() / "gfxdepot-gpucheck.exe";
}

}  // namespace gfxdepot::agent
