// What has gone wrong in a round. Each setback narrows the next plan: first to
// another artifact, then to the name's present tree, then to every name's, and
// last to no change at all. So the round ends. All of it is pure.

#ifndef GFXDEPOT_AGENT_ROUND_SETBACKS_H_
#define GFXDEPOT_AGENT_ROUND_SETBACKS_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "agent/round/plan.h"
#include "agent/round/round.h"

namespace gfxdepot::agent {

class Setbacks {
 public:
  // `install`, of `plan`, could not be fetched or written.
  void CouldNotStage(const v1::AgentState& state, const Plan& plan,
                     const v1::Install& install, const absl::Status& failure);
  // It did not pass. `remembered` says that the state has gained a failure.
  void DidNotPass(const v1::AgentState& state, const Plan& plan,
                  const v1::Install& install, bool remembered);

  // Adds exclusions and frozen names. False if nothing is left to try.
  bool Narrow(policy::RootFacts& root, policy::Shortlist& offered) const;

  // Trees that a later round may finish.
  const std::set<std::string>& unfinished() const { return unfinished_; }

  // What became of each name, once `plan` has turned `before` into `after`.
  RoundResult Account(const v1::AgentState& before, const v1::AgentState& after,
                      const Plan& plan, const policy::Shortlist& offered,
                      const SyncOptions& options) const;

 private:
  struct Setback {
    v1::NameChange::Action action = v1::NameChange::ACTION_UNSPECIFIED;
    std::vector<std::string> reasons;
    absl::Status failure;
    int failed_builds = 0;
  };

  void StepBack(const v1::AgentState& state, const Plan& plan,
                const v1::Install& install);

  std::map<std::string, Setback> by_name_;
  // Reasons, by artifact id.
  std::map<std::string, std::string> excluded_;
  std::set<std::string> frozen_;
  bool all_frozen_ = false;
  bool given_up_ = false;
  bool worth_retrying_ = false;
  std::set<std::string> unfinished_;
};

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROUND_SETBACKS_H_
