#include <windows.h>
// It needs that one first.
#include <shlobj.h>

#include <algorithm>

#include "os/calls_windows.h"
#include "os/identity.h"
#include "os/lookup.h"
#include "os/machine.h"
#include "os/places_windows.h"
#include "os/system.h"
#include "os/this_process.h"

namespace gfxdepot {
namespace {

Path KnownFolder(const KNOWNFOLDERID& id) {
  wchar_t* text = nullptr;
  Path folder;
  if (SUCCEEDED(
          SHGetKnownFolderPath(id, KF_FLAG_DONT_VERIFY, nullptr, &text))) {
    folder = Narrow(text);
  }
  CoTaskMemFree(text);
  return folder;
}

// Programs go by the variable, and so do their users.
Path FolderOf(const std::string& variable, const KNOWNFOLDERID& id) {
  Path stated = GetVariable(variable).value_or("");
  return stated.is_absolute() ? stated : KnownFolder(id);
}

}  // namespace

const System kThisSystem = {.name = "windows",
                            .has_links = false,
                            .has_modes = false,
                            .takes_any_name = false,
                            .has_gnu_libraries = false};

std::string HostName() {
  return Narrow(TextFrom([](wchar_t* text, DWORD size) {
    return GetComputerNameExW(ComputerNameDnsHostname, text, &size) ? size : 0;
  }));
}

int CoreCount() {
  return std::max<int>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS), 1);
}

Path UserDataFolder() {
  return FolderOf("LOCALAPPDATA", FOLDERID_LocalAppData);
}

Path HomeDataFolder() { return UserDataFolder(); }

// Not ProgramData, in which any user could put a file that others would obey.
std::vector<Path> SettingsFolders() {
  return {FolderOf("APPDATA", FOLDERID_RoamingAppData), ProgramsFolder()};
}

Path HomeFolder(const std::string& user) {
  return user.empty() ? FolderOf("USERPROFILE", FOLDERID_Profile) : Path();
}

Path SystemFolder() {
  return RealOrSame(Narrow(TextFrom([](wchar_t* text, DWORD size) {
    return GetSystemDirectoryW(text, size);
  })));
}

Path ProgramsFolder() {
  return FolderOf("PROGRAMFILES", FOLDERID_ProgramFiles);
}

std::vector<Path> EverydayFolders() {
  std::vector<Path> folders = {HomeFolder(""), KnownFolder(FOLDERID_Desktop),
                               KnownFolder(FOLDERID_Downloads),
                               KnownFolder(FOLDERID_Documents)};
  const DWORD drives = GetLogicalDrives();
  for (std::wstring top = L"C:\\"; top[0] <= L'Z'; ++top[0]) {
    if ((drives >> (top[0] - L'A') & 1) != 0 &&
        GetDriveTypeW(top.c_str()) == DRIVE_FIXED) {
      folders.emplace_back(Narrow(top));
    }
  }
  std::erase(folders, Path());
  return folders;
}

}  // namespace gfxdepot
