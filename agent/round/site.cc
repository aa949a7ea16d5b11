#include "agent/round/site.h"

#include "agent/root/trees.h"
#include "base/status.h"

namespace gfxdepot::agent {

absl::StatusOr<RootSite> RootSite::Of(const Root& root, const HostFacts& host) {
  RootSite site = {host, std::nullopt, host.profile, host.fingerprint};
  if (!root.program_folder()) return site;
  ASSIGN_OR_RETURN(site.program,
                   ProgramFolder::Examine(*root.program_folder()));
  site.profile = site.program->ProfileOn(host.profile);
  site.fingerprint +=
      FilesStamp(site.program->path, site.program->runtime_files);
  return site;
}

}  // namespace gfxdepot::agent
