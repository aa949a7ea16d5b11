// What the two functions of download_way.h share: a channel's builds, and what
// they leave wanting.

#ifndef GFXDEPOT_POLICY_DOWNLOAD_SHORTAGE_H_
#define GFXDEPOT_POLICY_DOWNLOAD_SHORTAGE_H_

#include <optional>
#include <string>
#include <vector>

#include "policy/assignment.h"
#include "policy/download_way.h"

namespace gfxdepot::policy {

// Empty if it has none.
std::string HipVersionOf(const v1::Profile& profile);

// Whole libraries before kernels alone, and then the newest first. It sorts
// `shortlist`, into which the builds point.
Builds BuildsOf(Shortlist& shortlist, const v1::Profile& profile,
                const gpu::Tables& tables);

// Null if it has none with code.
const Build::Library* LibraryIn(const Build& build, const std::string& name);

// The indexes of the GPUs that people ask about: the cards, if there are any.
std::vector<int> MainDevices(const v1::Profile& profile);

// Why the closest build of a library is not for a device: empty if there is no
// build, and nothing if one would do.
std::optional<std::string> WhyNoBuild(const Builds& builds,
                                      const std::string& name,
                                      const gpu::Target& device,
                                      const std::string& os);

// Unless it has that one.
void AddShortage(const gpu::Processor& processor, const std::string& library,
                 const std::string& reason, const v1::Profile& profile,
                 Way& way);

}  // namespace gfxdepot::policy

#endif  // GFXDEPOT_POLICY_DOWNLOAD_SHORTAGE_H_
