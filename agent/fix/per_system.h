// The part of `doctor` that each system has its own sources for.

#ifndef GFXDEPOT_AGENT_FIX_PER_SYSTEM_H_
#define GFXDEPOT_AGENT_FIX_PER_SYSTEM_H_

#include <optional>
#include <string>
#include <vector>

#include "agent/fix/doctor.h"
#include "base/path.h"
#include "proto/probe.pb.h"

namespace gfxdepot::agent {

// Looking.

// Where ROCm, Ollama, LM Studio and Python keep their copies.
std::vector<Path> UsualFolders(Variables variables);
// It has no library if the folder holds none.
RocmCopy ExamineCopy(const Path& folder, const Variables& variables);
// Fills in `settings`, `kfd_missing` and `denied`.
void AddSystemSymptoms(const Path& sysfs_root, Symptoms& symptoms);
// For a folder that the user named.
absl::Status NoCopyIn(const Path& folder);

// Advising. These are pure.

// Why there is no GPU, or why one cannot compute.
std::vector<v1::Finding> DriverFindings(const Symptoms& symptoms);
// What stands between this user and the driver.
std::vector<v1::Finding> AccessFindings(const Symptoms& symptoms);
// The same, if only the runtime's failure tells of it.
std::optional<v1::Finding> AccessFindingOf(const v1::HipRuntime& runtime);
// A command that runs a program where no other GPU can be opened.
std::string CommandWithOnly(const v1::Device& device);
// Commands that install the newest HIP, and one before 7.
extern const char* const kInstallHip;
extern const char* const kInstallOlderHip;

// For both halves of the diagnosis.

v1::Finding MakeFinding(const char* reason, const std::string& message,
                        const std::string& fix);
// "gfx1031 (0000:03:00.0)".
std::string NameOf(const v1::Device& device);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_FIX_PER_SYSTEM_H_
