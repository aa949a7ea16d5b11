// A root as a device of the Container Device Interface. A container that asks
// for it gets the trees at their own paths, and their variables.

#ifndef GFXDEPOT_AGENT_ROOT_CDI_H_
#define GFXDEPOT_AGENT_ROOT_CDI_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "agent/root/root.h"
#include "proto/agent_state.pb.h"

namespace gfxdepot::agent {

// As JSON, which is YAML too. The device is named for the root's path:
// "gfxdepot.local/libraries=opt-gfxdepot".
absl::StatusOr<std::string> CdiSpecOf(const Root& root,
                                      absl::Span<const v1::Install> installs);

// Makes `file` the specification of the installs, or with none, removes it. It
// changes no file but this root's own: kFailedPrecondition.
absl::Status WriteCdiFile(const Root& root,
                          absl::Span<const v1::Install> installs,
                          const Path& file);

// The same for what is current, if the root's settings name a file.
absl::Status KeepCdiFile(const Root& root);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROOT_CDI_H_
