// One contender as one host sees it: whether the host can load it at all, which
// of its code a device would run, and why none.

#ifndef GFXDEPOT_POLICY_BUILD_H_
#define GFXDEPOT_POLICY_BUILD_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"
#include "gpu/tables.h"
#include "policy/shortlist.h"

namespace gfxdepot::policy {

// The start of a HIP version. What is not stated matches anything.
struct HipVersion {
  static HipVersion Parse(absl::string_view text);

  bool AtLeast(int wanted_major, int wanted_minor) const;
  bool Matches(const HipVersion& other) const;

  std::optional<int> major = {};
  std::optional<int> minor = {};
};

// Whether that HIP may be the one of that release of ROCm.
bool ComesWithRocm(const HipVersion& hip, absl::string_view rocm_version);

// Builds name the same few targets again and again.
using TargetCache =
    absl::flat_hash_map<std::string, std::optional<gpu::Target>>;

class Build {
 public:
  struct Code {
    gpu::Target target;
    const v1::TargetCode* details;
  };
  struct Library {
    std::string name;
    bool has_tensile_pack = false;
    std::vector<Code> codes = {};
  };

  // The contender and the tables must outlive it.
  Build(const Contender& contender, const v1::Profile& profile,
        const gpu::Tables& tables, TargetCache& cache);

  const v1::ArtifactSummary& artifact() const { return *contender_->artifact; }
  // Those that hold device code.
  const std::vector<Library>& libraries() const { return libraries_; }
  // Why no device of this host can have it. Empty if one may.
  const std::string& refusal() const { return refusal_; }
  // Whether its runtime reads HSA_OVERRIDE_GFX_VERSION_N.
  bool overrides_per_node() const { return hip_.AtLeast(6, 3); }

  const Exclusion* BlockOn(const gpu::Processor& device) const {
    return contender_->ExcludedOn(device.name());
  }

  // The code that the device runs when the runtime takes it for `effective`,
  // which is itself or an enabled substitute. Null if there is none.
  const Code* CodeFor(const Library& library, const gpu::Target& device,
                      const gpu::Processor& effective) const;

  // Why the device runs none of these libraries' code, under any override.
  // Empty if it can.
  std::string WhyNoCode(absl::Span<const Library> libraries,
                        const gpu::Target& device) const;

 private:
  std::string ChooseRuntime(const v1::Profile& profile);
  std::string Obstacle(const Library& library, const Code& code,
                       const gpu::Target& device) const;
  std::string SubstitutionObstacle(const Code& code,
                                   const gpu::Processor& device) const;

  const Contender* contender_;
  const gpu::Tables* tables_;
  bool windows_;
  HipVersion hip_;
  std::string refusal_;
  std::vector<Library> libraries_;
};

}  // namespace gfxdepot::policy

#endif  // GFXDEPOT_POLICY_BUILD_H_
