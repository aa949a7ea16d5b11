// The variables under which programs use a root's libraries. One of ours that
// is empty must not be set.

#ifndef GFXDEPOT_AGENT_ROOT_ENVIRONMENT_H_
#define GFXDEPOT_AGENT_ROOT_ENVIRONMENT_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "agent/host/platform.h"
#include "agent/root/root.h"
#include "agent/root/state.h"
#include "os/this_process.h"

namespace gfxdepot::agent {

// kDataLoss for an artifact whose folder names a library path cannot hold.
absl::Status CheckFolderNames(const v1::ArtifactSummary& artifact);

// Library path, kernels' paths, an SDK's paths, overrides and visible devices,
// for a program that inherits `inherited`. The paths are versioned, because
// Tensile opens files long after a program has started. Where two installs hold
// one library, the first wins. It may make a folder of links (link_folder.h).
absl::StatusOr<Variables> VariablesFor(const Root& root,
                                       absl::Span<const v1::Install> installs,
                                       const Variables& inherited);

// The same for those that have been validated. Unless `inherited` leads to
// another HIP, it is the one that they were validated with.
absl::StatusOr<Variables> VariablesInService(
    const Root& root, absl::Span<const v1::Install> installs,
    const Variables& inherited);

// The same for what is current; a program's folder needs no paths.
// kFailedPrecondition if nothing is current.
absl::StatusOr<Variables> CurrentVariables(const Root& root,
                                           const Variables& inherited);

// Only what the trees call for on any host, or in any container.
absl::StatusOr<Variables> TreeVariables(const Root& root,
                                        absl::Span<const v1::Install> installs);

// Whether ours goes before the inherited value, and does not replace it.
bool IsSearchPath(absl::string_view name);

// Whether only those who build programs need it.
bool IsSdkVariable(absl::string_view name);

// For a file whose values replace a process's own, which must keep its PATH.
Variables WithoutToolPath(Variables ours);

// Those of `inherited` that would misdirect, such as an override that is not
// ours.
std::vector<std::string> StaleVariables(const Variables& ours,
                                        const Variables& inherited);

// What turns `inherited` into a program's environment. Its own search paths
// come after ours.
EnvironmentChanges ChangesFor(const Variables& ours,
                              const Variables& inherited);

// Narrows our visible devices to those that `inherited` shows, as a job
// scheduler's choice must not be widened, and gives HIP's lists to match.
Variables WithinVisibleDevices(Variables ours, const Variables& inherited);

// One line for each variable. `format` is "sh", "fish", "powershell", "cmd",
// "systemd" or "docker". For "module" it is one line, which modulefile.h reads.
std::vector<std::string> FormatVariables(const Variables& ours,
                                         const Variables& inherited,
                                         absl::string_view format);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROOT_ENVIRONMENT_H_
