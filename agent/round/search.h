// The search for a plan that can be carried out. Each setback narrows the next
// plan: first to another artifact, then to the name's present tree, then to
// every name's, and last to no change at all. So the search ends.

#ifndef GFXDEPOT_AGENT_ROUND_SEARCH_H_
#define GFXDEPOT_AGENT_ROUND_SEARCH_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/round/plan.h"
#include "agent/round/round.h"
#include "agent/round/vetted_offer.h"

namespace gfxdepot::agent {

class PlanSearch {
 public:
  // The arguments must outlive it. `state` may gain failures meanwhile.
  PlanSearch(const v1::AgentState& state, const Site& site, VettedOffer& offer,
             const SyncOptions& options);

  // The best plan that the setbacks so far leave, of vetted artifacts only.
  absl::StatusOr<Plan> Next();

  // `install`, of the last plan, could not be fetched or written.
  void CouldNotStage(const v1::Install& install, const absl::Status& failure);
  // It did not pass. `remembered` says that the state has gained a failure.
  void DidNotPass(const v1::Install& install, bool remembered);

  // Trees that a later round may finish.
  const std::set<std::string>& unfinished() const { return unfinished_; }

  // What became of each name, once the last plan has turned `before` into
  // `after`.
  RoundResult Account(const v1::AgentState& before,
                      const v1::AgentState& after) const;

 private:
  struct Setback {
    v1::NameChange::Action action = v1::NameChange::ACTION_UNSPECIFIED;
    std::vector<std::string> reasons;
    absl::Status failure;
  };

  void StepBack(const v1::Install& install);
  void Explain(v1::NameChange& change, RoundResult& result) const;

  const v1::AgentState& state_;
  const Site& site_;
  VettedOffer& offer_;
  Wishes wishes_;
  Plan plan_;
  bool all_frozen_ = false;
  bool given_up_ = false;
  bool worth_retrying_ = false;
  // Both by name.
  std::map<std::string, Setback> setbacks_;
  std::map<std::string, int> failed_builds_;
  std::set<std::string> unfinished_;
};

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROUND_SEARCH_H_
