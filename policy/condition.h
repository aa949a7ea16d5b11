// What is wrong with a cohort's hosts as they are now. A failure of a build
// that they do not run and do not lack is the build's affair, and not theirs.

#ifndef GFXDEPOT_POLICY_CONDITION_H_
#define GFXDEPOT_POLICY_CONDITION_H_

#include <string>
#include <vector>

#include "policy/stock.h"
#include "proto/catalog.pb.h"
#include "proto/fleet.pb.h"

namespace gfxdepot::policy {

// Whether the outcome says that the code is bad, and not that it could not run.
bool IsFailure(v1::Outcome outcome);

// Whether a verdict, or a result, counts against its artifact.
template <typename Verdict>
bool BlamesBuild(const Verdict& verdict) {
  return IsFailure(verdict.outcome()) &&
         verdict.subject() != v1::SUBJECT_OWN_KERNELS;
}

// Of two roots of one host. An empty root is no fault beside one that works.
v1::Host::State WorseState(v1::Host::State one, v1::Host::State other);

class Condition {
 public:
  using Verdict = v1::CohortTraits::Verdict;

  struct Trouble {
    std::string reason;
    // Each is empty if it concerns all.
    std::string name = {};
    std::string processor = {};
    // What it rests on, if that is a validation.
    const Verdict* verdict = nullptr;
  };

  // The arguments must outlive it. It runs no planner.
  Condition(const v1::CohortTraits& traits, const Stock& stock);

  v1::Host::State State() const;

  // Why they are failing, with the evidence in the report of one of them. Empty
  // if they are not.
  std::string Explain(const v1::HostReport& report) const;

  // Why they cannot use the name on that processor, whatever the build. Null if
  // they can.
  const Trouble* Obstacle(const std::string& name,
                          const std::string& processor) const;

  // False where no build could be judged.
  bool TakesTurns() const;

  // Empty unless the installation is blocked where it serves, or has failed.
  std::string WhyUnfit(const v1::Installation& installed) const;

  // Null if it is not blocked on that processor.
  const Exclusion* BlockOn(const v1::Installation& installed,
                           const std::string& processor) const;

  // The build of that name that the verdict fails, if they run it or it is
  // newer than what they run. Its version, or else empty.
  std::string FailedVersion(const Verdict& verdict,
                            const std::string& name) const;

 private:
  std::string NameOf(const std::string& artifact_id) const;
  void AddObstacle(const Verdict& verdict);
  // The worst first.
  std::vector<Trouble> Troubles() const;

  const v1::CohortTraits& traits_;
  const Stock& stock_;
  std::vector<Trouble> obstacles_;
};

}  // namespace gfxdepot::policy

#endif  // GFXDEPOT_POLICY_CONDITION_H_
