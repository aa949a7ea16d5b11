// With loader.h and advice.h, all that the agent must know of the system that
// it runs on. Each system has one source for it, chosen at link time.

#ifndef GFXDEPOT_AGENT_HOST_PLATFORM_H_
#define GFXDEPOT_AGENT_HOST_PLATFORM_H_

#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/path.h"
#include "os/system.h"
#include "os/this_process.h"
#include "proto/device.pb.h"
#include "proto/resolution.pb.h"

namespace gfxdepot::gpu {
class Tables;
}  // namespace gfxdepot::gpu

namespace gfxdepot::agent {

// Whether a library or a program for that system can run on this one.
inline bool IsNative(absl::string_view os) { return os == kThisSystem.name; }

// Devices and the driver.

struct DriverTraits {
  // The variable that hides GPUs from all of ROCm.
  const char* device_list;
  // HSA_OVERRIDE_GFX_VERSION has an effect.
  bool reads_override;
  // ReadDevices gives the GPUs in HIP's order, and their true processors.
  bool agrees_with_hip;
  // A few resets of a hung GPU within a minute stop the machine.
  bool resets_add_up;
};
extern const DriverTraits kDriver;

// The GPUs as the driver lists them, without HIP. kNotFound for a wrong root.
absl::StatusOr<v1::DeviceList> ReadDevices(const Path& sysfs_root,
                                           const gpu::Tables& tables);
// Text that changes with the driver.
std::string DriverVersion(const Path& sysfs_root);
// Files that do too, where they exist.
std::set<std::string> DriverFiles();
// The groups whose members may use a GPU.
std::vector<std::string> DeviceGroups();
// The files through which a GPU is used, some of which may not exist.
std::vector<Path> DeviceFiles(const Path& sysfs_root);
// Sets the profile's OS, CPU and C library.
void DescribeSystem(v1::Profile& profile);
// Changes each time that the machine starts. Empty if it is not known.
std::string BootId();
// The built-in addresses of the machine's own network cards.
std::vector<std::string> NetworkAddresses(const Path& sysfs_root);
// The arguments that have the system's shell run a command line.
std::vector<std::string> ShellCommand(const std::string& line);

// HIP and the loader.

// Whether the file is one of those that make up a HIP runtime.
bool IsRuntimeFile(const Path& path);
// Files and folders that change when the loader would find other libraries.
std::vector<std::string> LoaderFiles(const EnvironmentChanges& environment);

// The folders and files that variables tell the loader to use.
std::vector<Path> LoaderPaths(const Variables& variables);

// The variable that lists the folders in which the loader looks first.
extern const char* const kLibraryPath;
// What stands between two folders of such a list.
extern const char* const kPathSeparator;
// Whether such a list can hold the text.
bool FitsLibraryPath(absl::string_view folder);

// Makes a process load the file of that name before all else. The library path
// must lead to it.
void Preload(const std::string& file, Variables& variables);

// The libraries beside a command's file that it takes in place of those on the
// library path of `ours`.
std::vector<Path> LibrariesThatWin(const std::string& command,
                                   const Variables& ours);

// Files and folders.

// Why Tensile, within `program`, could not open its kernels beneath `folder`,
// as a sentence. Empty if it could. An empty `program` stands for most.
std::string TroubleWithPath(const Path& folder, const Path& program);
// Whether a file beneath it has a longer path than some libraries can open.
bool IsTooDeep(const Path& folder);

// The root for all users, and the one that this user changes by default.
Path MachineRoot();
Path OwnRoot();
// The places for temporary files, best first.
std::vector<Path> TemporaryFolders(const Variables& variables);
// Makes a child keep its own and its temporary files in `folder`.
void MakeHome(const Path& folder, const Variables& inherited,
              EnvironmentChanges& changes);
// gfxdepot-gpucheck, where it was installed with this program.
Path CheckerFile();
// Those of `folders`, each relative to a root, that no process has loaded a
// file from or may yet. None, if that cannot be told.
std::set<std::string> FoldersNotInUse(std::set<std::string> folders);
// The processes that have loaded one of the files, whose paths have no links:
// "ollama (process 4242)". Only an administrator sees other users'.
std::vector<std::string> ProcessesUsing(const std::set<Path>& files);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_HOST_PLATFORM_H_
