// The host as one root sees it. A program's folder has an OS and a ROCm of its
// own, and only the GPUs are the host's.

#ifndef GFXDEPOT_AGENT_ROUND_SITE_H_
#define GFXDEPOT_AGENT_ROUND_SITE_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "agent/host/probe.h"
#include "agent/program/program_folder.h"
#include "agent/root/root.h"

namespace gfxdepot::agent {

struct RootSite {
  // No swap may be under way in the root.
  static absl::StatusOr<RootSite> Of(const Root& root, const HostFacts& host);

  HostFacts host;
  std::optional<ProgramFolder> program;
  // What decisions about the root go by.
  v1::Profile profile;
  // Proofs and failures hold for as long as this stays the same.
  std::string fingerprint;
};

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROUND_SITE_H_
