// An offer as a decision reads it. The offer itself is never edited: whatever
// narrows it, on the server or on a host, is an exclusion with a reason.

#ifndef GFXDEPOT_POLICY_SHORTLIST_H_
#define GFXDEPOT_POLICY_SHORTLIST_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "proto/host_report.pb.h"
#include "proto/resolution.pb.h"

namespace gfxdepot::policy {

struct Exclusion {
  std::string reason;
  // Keeps the build off this processor alone, and not off the whole host.
  std::optional<std::string> processor = {};

  friend bool operator==(const Exclusion&, const Exclusion&) = default;
};

// Who may have a build on one processor.
enum class Reach {
  // One host at a time.
  kCanary,
  // Also hosts that have nothing better, with no turn.
  kPassed,
  kOpen,
};

// How far a build's rollout has come, as far as that changes offers.
struct Passage {
  struct Stretch {
    Reach reach = Reach::kCanary;
    // For hosts that do not validate.
    Reach unproven_reach = Reach::kCanary;
    std::string halt_reason = {};

    friend bool operator==(const Stretch&, const Stretch&) = default;
  };

  friend bool operator==(const Passage&, const Passage&) = default;

  bool paused = false;
  // By processor. One that is not here awaits its canary.
  std::map<std::string, Stretch> stretches = {};
};

struct Contender {
  // The latest exclusion from the whole host. Null if there is none.
  const Exclusion* Excluded() const;
  // The first from that processor alone.
  const Exclusion* ExcludedOn(const std::string& processor) const;

  friend bool operator==(const Contender&, const Contender&) = default;

  std::shared_ptr<const v1::ArtifactSummary> artifact;
  // The higher wins between equal versions.
  int64_t sequence = 0;
  std::vector<Exclusion> exclusions = {};
  // Nothing if it has had no rollout.
  std::optional<Passage> passage = {};
};

using Shortlist = std::vector<Contender>;

// What the server has blocked or withheld becomes exclusions, and back. Of a
// passage, only the pause and the passed canaries cross the wire.
Shortlist ShortlistOf(const v1::Offer& offer);
v1::Offer OfferOf(const Shortlist& shortlist, const v1::GpuRules& rules);

void Exclude(const std::string& artifact_id, const Exclusion& exclusion,
             Shortlist& shortlist);

// Null if it is not there.
const Contender* FindContender(const Shortlist& shortlist,
                               const std::string& artifact_id);
std::set<std::string> NamesOf(const Shortlist& shortlist);

// The rules that a host goes by: the server's, and its own opt-ins. Nobody
// signs rules, and each kind can change a cut or a variable, so a host with
// trusted keys takes none of the server's.
v1::GpuRules RulesFor(const v1::Trust& trust, const v1::GpuRules& offered);

}  // namespace gfxdepot::policy

#endif  // GFXDEPOT_POLICY_SHORTLIST_H_
