// What the hosts of one cohort are offered, and what they will take of it, by
// their own planner. Offers, coverage, impact and rollouts all go by this.

#ifndef GFXDEPOT_POLICY_FORECAST_H_
#define GFXDEPOT_POLICY_FORECAST_H_

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "gpu/tables.h"
#include "policy/passage.h"
#include "policy/stock.h"

namespace gfxdepot::policy {

// A build that a cohort's hosts want, and the processors that would run it.
struct Gate {
  std::string artifact_id;
  ProcessorNames processors;
};

using ArtifactIds = std::set<std::string>;

// What running rollouts keep from a cohort. It does not depend on who holds a
// turn, so it can be kept while turns change.
struct Gating {
  // A host may have each of these with a turn.
  std::vector<Gate> gates;
  // It takes no turn for these, and must not fall back on them.
  ArtifactIds closed;
  // The names that its hosts cannot go on with as they are.
  std::set<std::string> displaced;
};

class Forecast {
 public:
  // The arguments must outlive it. `tables` stands for stock.rules.
  Forecast(const v1::CohortTraits& traits, const Stock& stock,
           const gpu::Tables& tables);

  // What they have once running rollouts have reached them: a choice for each
  // name that they follow. It has no artifact where they can only keep what
  // they have. kInvalidArgument for a malformed profile.
  absl::StatusOr<v1::Resolution> Due() const { return Plan({}); }

  // The same, but a name whose build must leave gets what it can have at once.
  absl::StatusOr<v1::Resolution> Next() const;

  Gating Gates() const;

  // The builds with a rollout that they wait for: those of `due`, and those
  // that would be due but for a pause or a halt. A broken host waits for none.
  std::vector<Gate> Awaited(const v1::Resolution& due) const;

  // Empty unless a pause or a halt keeps the build from them.
  std::string WhyStopped(const std::string& artifact_id) const;

  // The processors on which they could run the build, pins and holds aside.
  ProcessorNames CouldRun(const Contender& build) const;

  // What is sent to a host that must wait for those builds.
  v1::Offer Offer(const ArtifactIds& withheld) const;

 private:
  struct Pending;

  Shortlist Offered(const ArtifactIds& withheld,
                    const std::string& unstopped = "") const;
  absl::StatusOr<v1::Resolution> Plan(const ArtifactIds& withheld,
                                      const std::string& unstopped = "") const;
  bool Follows(const std::string& name) const;
  std::vector<Pending> NotOpen() const;
  bool CanStay(const std::string& name, const v1::Resolution& meanwhile) const;

  const v1::CohortTraits& traits_;
  const Stock& stock_;
  // Null unless the hosts have opt-ins or keys of their own.
  const std::shared_ptr<const gpu::Tables> own_tables_;
  const gpu::Tables& tables_;
  const ProcessorNames processors_;
  // With blocks and pins.
  Shortlist builds_;
  // By artifact id.
  std::map<std::string, std::string> stops_;
};

}  // namespace gfxdepot::policy

#endif  // GFXDEPOT_POLICY_FORECAST_H_
