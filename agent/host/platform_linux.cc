#include <gnu/libc-version.h>
#include <sys/utsname.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "agent/host/platform.h"
#include "base/text.h"
#include "gpu/sysfs.h"
#include "os/file.h"
#include "os/machine.h"

namespace gfxdepot::agent {
namespace {

utsname SystemNames() {
  utsname names{};
  uname(&names);
  return names;
}

}  // namespace

const DriverTraits kDriver = {.device_list = "ROCR_VISIBLE_DEVICES",
                              .reads_override = true,
                              .agrees_with_hip = true,
                              .resets_add_up = false};

absl::StatusOr<v1::DeviceList> ReadDevices(const Path& sysfs_root,
                                           const gpu::Tables& tables) {
  return gpu::ReadSysfs(sysfs_root, tables);
}

std::string DriverVersion(const Path& sysfs_root) {
  // Only a driver that was built outside the kernel has a version of its own.
  return SystemNames().release +
         ReadFile(sysfs_root / "module/amdgpu/version").value_or("");
}

// Under WSL, this one stands for the driver.
std::set<std::string> DriverFiles() {
  return {"/usr/lib/wsl/lib/libdxcore.so"};
}

std::vector<std::string> DeviceGroups() { return {"render", "video"}; }

std::vector<Path> DeviceFiles(const Path& sysfs_root) {
  std::vector<Path> files;
  for (const Path& dev : {Path("/dev"), sysfs_root / "../dev"}) {
    files.insert(files.end(), {dev / "kfd", dev / "dxg"});
    for (const std::string& name : NamesIn(dev / "dri")) {
      if (name.starts_with("renderD")) files.push_back(dev / "dri" / name);
    }
  }
  return files;
}

void DescribeSystem(v1::Profile& profile) {
  profile.set_os("linux");
  profile.set_cpu(SystemNames().machine);
  profile.set_glibc(gnu_get_libc_version());
}

std::string BootId() {
  return ReadFile("/proc/sys/kernel/random/boot_id").value_or("");
}

std::vector<std::string> NetworkAddresses(const Path& sysfs_root) {
  std::vector<std::string> addresses;
  for (const std::string& name : NamesIn(sysfs_root / "class/net")) {
    const Path card = sysfs_root / "class/net" / name;
    if (Exists(card / "device") &&
        ReadFile(card / "addr_assign_type").value_or("") == "0\n") {
      addresses.push_back(ReadFile(card / "address").value_or(""));
    }
  }
  return addresses;
}

std::vector<std::string> ShellCommand(const std::string& line) {
  return {"/bin/sh", "-c", line};
}

bool IsRuntimeFile(const Path& path) {
  const std::string name = path.filename().string();
  return name.starts_with("libamdhip64.") ||
         name.starts_with("libhsa-runtime64.") ||
         name.starts_with("libhsakmt.");
}

std::vector<std::string> LoaderFiles(const EnvironmentChanges& environment) {
  std::vector<std::string> files =
      absl::StrSplit(ChangedEnvironment(environment)[kLibraryPath], ':');
  files.emplace_back("/etc/ld.so.cache");
  return files;
}

std::vector<Path> LoaderPaths(const Variables& variables) {
  std::vector<Path> paths;
  for (const auto& [name, separators] :
       {std::pair(kLibraryPath, ":"), std::pair("LD_PRELOAD", ": ")}) {
    if (!variables.contains(name)) continue;
    for (const absl::string_view path :
         absl::StrSplit(variables.at(name), absl::ByAnyChar(separators))) {
      if (absl::StrContains(path, '/')) paths.emplace_back(path);
    }
  }
  return paths;
}

const char* const kLibraryPath = "LD_LIBRARY_PATH";
const char* const kPathSeparator = ":";

bool FitsLibraryPath(absl::string_view folder) {
  return folder.find_first_of(":;$") == absl::string_view::npos &&
         Printable(folder) == folder;
}

void Preload(const std::string& file, Variables& variables) {
  std::string& files = variables["LD_PRELOAD"];
  absl::StrAppend(&files, files.empty() ? "" : " ", file);
}

std::vector<Path> LibrariesThatWin(const std::string& /*command*/,
                                   const Variables& /*ours*/) {
  return {};
}

std::string TroubleWithPath(const Path& /*folder*/, const Path& /*program*/) {
  return "";
}

bool IsTooDeep(const Path& /*folder*/) { return false; }

Path MachineRoot() { return "/opt/gfxdepot"; }

Path OwnRoot() {
  return IsAdministrator() ? MachineRoot()
                           : UserDataFolder() / "gfxdepot/libraries";
}

std::vector<Path> TemporaryFolders(const Variables& variables) {
  std::vector<Path> folders = {"/tmp", "/var/tmp", "/dev/shm"};
  const auto chosen = variables.find("TMPDIR");
  if (chosen != variables.end() && Path(chosen->second).is_absolute()) {
    folders.emplace(folders.begin(), chosen->second);
  }
  return folders;
}

void MakeHome(const Path& folder, const Variables& inherited,
              EnvironmentChanges& changes) {
  changes["HOME"] = changes["TMPDIR"] = folder.string();
  // ROCm's compiler keeps a cache there, in place of the home folder's.
  if (inherited.contains("XDG_CACHE_HOME")) {
    changes["XDG_CACHE_HOME"] = folder.string();
  }
}

Path CheckerFile() {
  constexpr char kName[] = "gfxdepot-gpucheck";
  const Path folder = ProgramFile().parent_path();
  const Path installed = folder.parent_path() / "libexec/gfxdepot" / kName;
  return !Exists(folder / kName) && Exists(installed) ? installed
                                                      : folder / kName;
}

// A process uses what it has mapped, or has in its environment. Only the end of
// the path is compared, since a container may mount the root elsewhere.
std::set<std::string> FoldersNotInUse(std::set<std::string> folders) {
  if (folders.empty()) return {};
  const auto processes = ListFolder("/proc");
  if (!processes.ok()) return {};
  for (const std::string& process : *processes) {
    if (!absl::ascii_isdigit(process[0])) continue;
    for (const char* file : {"maps", "environ"}) {
      const std::string text =
          ReadFile(Path("/proc") / process / file).value_or("");
      std::erase_if(folders, [&](const std::string& folder) {
        return absl::StrContains(text, "/" + folder);
      });
    }
  }
  return folders;
}

std::vector<std::string> ProcessesUsing(const std::set<Path>& files) {
  std::vector<std::string> users;
  for (const std::string& id : NamesIn("/proc")) {
    if (!absl::ascii_isdigit(id[0])) continue;
    const Path process = Path("/proc") / id;
    const std::string maps = ReadFile(process / "maps").value_or("");
    if (std::ranges::none_of(files, [&](const Path& file) {
          return absl::StrContains(maps,
                                   absl::StrCat(" ", file.string(), "\n"));
        })) {
      continue;
    }
    const std::string name = ReadFile(process / "comm").value_or("");
    users.push_back(absl::StrCat(Printable(absl::StripAsciiWhitespace(name)),
                                 " (process ", id, ")"));
  }
  return users;
}

}  // namespace gfxdepot::agent
