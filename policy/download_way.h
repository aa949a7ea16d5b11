// What a channel can do for one version of a program on some GPUs. Pure.

#ifndef GFXDEPOT_POLICY_DOWNLOAD_WAY_H_
#define GFXDEPOT_POLICY_DOWNLOAD_WAY_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "gpu/program_releases.h"
#include "gpu/sources.h"
#include "gpu/tables.h"
#include "policy/shortlist.h"

namespace gfxdepot::policy {

// GPU code that must come from elsewhere.
struct Shortage {
  gpu::Lack lack;
  // Why the channel's closest build will not do. Empty if it has none.
  std::string reason = {};
};

struct Way {
  enum class Outcome {
    kNothing,
    // It would work with another build of the program's engine, and the zip.
    kNeedsEngine,
    kWithZip,
    // With what comes with it, and the variables. A zip is then optional.
    kAsItIs,
  };

  bool Works() const { return outcome >= Outcome::kWithZip; }

  Outcome outcome = Outcome::kNothing;
  // Nothing for a program that is not known.
  std::optional<gpu::ProgramRelease> release = {};
  // Empty if any will do.
  std::string hip_version = {};
  // Its choices are the zip. Each lists only the libraries that belong in it.
  v1::Resolution resolution = {};
  // An integrated GPU beside a card has none.
  std::vector<Shortage> shortages = {};
};

inline bool IsServed(const v1::DeviceFit& fit) {
  return fit.fit() != v1::FIT_NONE;
}

// In both, `profile` has at most one HIP version. kInvalidArgument for a
// malformed target in it.
absl::StatusOr<Way> WayForProgram(const gpu::ProgramRelease& release,
                                  const v1::Profile& profile,
                                  const Shortlist& shortlist,
                                  const gpu::Tables& tables);
absl::StatusOr<Way> WayForAnyProgram(const v1::Profile& profile,
                                     const Shortlist& shortlist,
                                     const gpu::Tables& tables);

}  // namespace gfxdepot::policy

#endif  // GFXDEPOT_POLICY_DOWNLOAD_WAY_H_
