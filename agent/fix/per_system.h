// The part of `doctor` and `fix` that each system has its own sources for.

#ifndef GFXDEPOT_AGENT_FIX_PER_SYSTEM_H_
#define GFXDEPOT_AGENT_FIX_PER_SYSTEM_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "agent/fix/doctor.h"
#include "base/path.h"
#include "os/account.h"
#include "proto/probe.pb.h"

namespace gfxdepot::agent {

// Looking.

// Where ROCm's libraries lie for all programs.
std::vector<Path> SharedRocmFolders(Variables variables);
// Fills in `settings`, `kfd_missing` and `denied`.
void AddSystemSymptoms(const Path& sysfs_root, Symptoms& symptoms);
// The device files that the service's user could not open.
std::vector<DeniedDevice> DeniedTo(const Service& service,
                                   const Path& sysfs_root,
                                   const HostFacts& host);
// Whether the system's package manager, or conda, has installed the file.
bool IsPackaged(const Path& file);

// Making a fix last.

// The user whose programs are meant: under sudo, the one who called it.
struct Beneficiary {
  // Leaves to that user a file or a folder that was made in their home.
  void Give(const Path& path) const;

  Path home;
  Path data_folder = {};
  Path commands_folder = {};
  // Set if this process is another user's.
  std::optional<Owner> owner = {};
};
Beneficiary BeneficiaryOf(const Variables& inherited);
// For the records of the services of the file system whose top is `machine`.
Path MachineFixesFolder(const Path& machine);
// A script that starts `command` with the variables of `program`; or with no
// command, the one that it is given.
std::string LauncherText(const Path& program, const Path& command);

// What ends its name.
extern const char* const kLauncherEnding;
// Python's code for ChangesUnder (hook.h), given `os`, the variables `ours`
// without the list of devices, and that list as `covered`.
extern const char* const kPythonHook;
// Whether a user has variables that all programs start with, even from a menu.
extern const bool kHasLastingVariables;
std::optional<std::string> LastingVariable(const std::string& name);
// Nothing removes it.
absl::Status SetLastingVariable(const std::string& name,
                                const std::optional<std::string>& value);

// Advising. These are pure.

// Why there is no GPU, or why one cannot compute.
std::vector<v1::Finding> DriverFindings(const Symptoms& symptoms);
// What stands between this user and the driver.
std::vector<v1::Finding> AccessFindings(const Symptoms& symptoms);
// The same for the service that starts the program.
std::vector<v1::Finding> ServiceFindings(const Patient& program);
// The same, if only the runtime's failure tells of it.
std::optional<v1::Finding> AccessFindingOf(const v1::HipRuntime& runtime);
// A command that runs a program where no other GPU can be opened.
std::string CommandWithOnly(const v1::Device& device);
// The command that makes these changes in one shell. Empty values unset.
std::string ShellCommandFor(const Variables& changes);
// The one that takes variables away which do harm.
std::string UnsetCommand(const std::vector<std::string>& names);
// `gfxdepot fix` for the program, with the rights that it takes.
std::string FixCommand(const ProgramPlace& place);
// Commands that install the newest HIP, and one before 7.
extern const char* const kInstallHip;
extern const char* const kInstallOlderHip;
// One that finds what would install a library.
std::string FindPackageCommand(const std::string& file);

// For all parts of the diagnosis.

v1::Finding MakeFinding(const char* reason, const std::string& message,
                        const std::string& fix);
// "gfx1031 (0000:03:00.0)".
std::string NameOf(const v1::Device& device);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_FIX_PER_SYSTEM_H_
