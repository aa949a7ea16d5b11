// Running gfxdepot-gpucheck, the only process that touches a GPU, and reading
// what it said (kernels/protocol.h).

#ifndef GFXDEPOT_AGENT_HOST_CHECKER_H_
#define GFXDEPOT_AGENT_HOST_CHECKER_H_

#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "base/path.h"
#include "os/file.h"
#include "os/process.h"
#include "proto/summary.pb.h"
#include "proto/validation.pb.h"

namespace gfxdepot::agent {

struct CheckerOptions {
  // Empty means beside this program, or in ../libexec/gfxdepot from it.
  Path program = {};
  // On top of this process's environment, which every child inherits.
  EnvironmentChanges environment = {};
  // Children run as this user. If it is empty, an administrator's run as
  // `owner`, or else as gfxdepot-check or nobody. All get the GPUs' groups.
  std::string user = {};
  // Of the folder whose libraries are checked, if it is a user's.
  std::optional<Owner> owner = {};
  // The GPUs' device files are beside it.
  Path sysfs_root = "/sys";
  // No child starts unless its user can read these.
  std::vector<Path> needed_paths = {};
  // False for a program that starts without our variables.
  bool adds_hip_folder = true;
  // How long a child may go without progress.
  absl::Duration timeout = absl::Minutes(2);
  std::stop_token cancel = {};
};

// At 0, HIP does not keep the code that it unpacks on disk.
inline constexpr char kCodeCache[] = "AMD_COMGR_CACHE";

// From glibc 2.41, a running program can load a library that asks for an
// executable stack only under this setting of that variable.
inline constexpr char kTunables[] = "GLIBC_TUNABLES";
inline constexpr char kExecutableStack[] = "glibc.rtld.execstack=2";
inline constexpr char kStackRefusal[] = "cannot enable executable stack";

// A GPU as HIP lists it.
struct ListedGpu {
  std::string pci_address;
  std::string target;
  std::string name;
  bool integrated = false;
};

// All text but the paths in its sets is valid UTF-8.
struct CheckerRun {
  std::string runtime_version;
  std::string runtime_path;
  std::vector<ListedGpu> devices;
  // The last that began.
  std::string step;
  std::vector<v1::Check> checks;
  v1::Depth depth = v1::DEPTH_UNSPECIFIED;
  std::set<std::string> files;
  // Code files; see ValidationResult.
  std::set<std::string> loaded;
  std::set<std::string> computed;
  // The families whose turn began, and what the library lacks.
  std::vector<std::string> families;
  std::vector<std::string> skipped;
  // The library may have families that do not gate.
  bool has_other_families = false;
  // Unspecified if the process ended before it reached one.
  v1::Outcome verdict = v1::OUTCOME_UNSPECIFIED;
  std::string evidence;
  ProcessResult process;
  // Whom it ran as, if that is not the caller.
  std::string user;
  // Something on the loader's path that this user cannot read.
  Path closed_path;
  // It ran with an executable stack, as a library would not load without.
  bool needed_executable_stack = false;
};

// The checker's standard input.
struct CheckerInput {
  std::string words = {};
  // If set, it holds all of the input, the words too.
  std::optional<File> file = {};
};

CheckerRun ParseCheckerRun(ProcessResult process);

// Runs any program as the checker is run: as the check user, with no secret and
// with a home of its own. What it prints is not read as records, so there is a
// verdict only if it could not be started. It fails as RunChecker does.
absl::StatusOr<CheckerRun> RunConfined(ProcessOptions process,
                                       const CheckerOptions& options);

// It uses the first HIP of `hip_locations` that is there. A checker that cannot
// be started gives a verdict that says so. Fails with kCancelled, or
// kInvalidArgument for a user who cannot be used. Where resets add up
// (platform.h), no kernel runs for a minute after one, and the verdict is BUSY.
absl::StatusOr<CheckerRun> RunChecker(
    const std::vector<std::string>& arguments,
    const std::vector<std::string>& hip_locations,
    const CheckerOptions& options, const CheckerInput& input = {});

// "KEY=VALUE".
std::string CheckerArgument(absl::string_view key, absl::string_view value);

// The same options, with no variable inherited that changes which GPUs HIP
// sees, or what it takes them for.
CheckerOptions WithoutSteering(CheckerOptions options);

// A PCI address without its function. The partitions of one GPU share it.
absl::string_view PciSlotOf(absl::string_view pci_address);

// The staged library that a run was about. Empty for a device alone.
struct CheckedLibrary {
  // With links resolved, as the loaded files are.
  Path folder = {};
  v1::Library library = {};
  bool bundles_hip = false;
  // Set if the folder is a program's, and holds more than the library: the
  // kpack archives that are its own.
  std::optional<std::vector<Path>> archives = {};
};

// The advice for a check that failed for want of that user's rights.
std::string AdviceOnCheckUser(const std::string& user);

// Passed, wrong result, crash, timeout and no code judge the artifact. The
// other outcomes judge the host, and are worth another try.
bool JudgesArtifact(v1::Outcome outcome);

// Whether one of its kernels hung, or made the driver give it up.
bool MayHaveResetGpu(const v1::ValidationResult& result);

bool IsWithin(const Path& file, const Path& folder);

// From what the checker said, and how it ended: the outcome, depth, checks,
// evidence, next step, HIP version and files. Pure.
v1::ValidationResult Judge(const CheckerRun& run,
                           const CheckedLibrary& subject = {});

// Gives `result` the run's counts. If it has passed, its evidence then sums up
// the checks that it has.
void CountCodeFiles(const CheckerRun& run, v1::ValidationResult& result);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_HOST_CHECKER_H_
