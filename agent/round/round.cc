// A round keeps this order, so that a crash leaves the old trees or the new:
//  1. Stage every tree of the plan beside the current ones, verified and
//  synced.
//  2. Validate each that has no proof. After a setback in 1 or 2, plan again.
//  3. Write the state. This one rename is the switch, for all names at once.
//  4. Flip the links, or swap the program's files (publish.h).
//  5. Remove the trees that are no longer needed.

#include "agent/round/round.h"

#include <map>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "agent/program/swap.h"
#include "agent/root/environment.h"
#include "agent/root/state.h"
#include "agent/root/trees.h"
#include "agent/round/proof.h"
#include "agent/round/publish.h"
#include "agent/round/search.h"
#include "base/status.h"
#include "base/text.h"

namespace gfxdepot::agent {
namespace {

v1::Offer OfferOfNothing(const v1::AgentState& state) {
  v1::Offer offer;
  *offer.mutable_rules() = state.rules();
  return offer;
}

class Round {
 public:
  Round(LockedRoot& locked, const Site& site,
        const std::optional<v1::Offer>& offer, client::Depot& depot,
        const SyncOptions& options)
      : locked_(locked),
        state_(locked.state()),
        before_(state_),
        depot_(depot),
        options_(options),
        offline_(!offer),
        offer_(offer ? *offer : OfferOfNothing(state_), depot, site, options),
        search_(state_, site, offer_, options),
        prover_(locked, site, options) {}

  absl::StatusOr<RoundResult> Run() {
    Plan plan;
    for (bool ready = false; !ready;) {
      ASSIGN_OR_RETURN(plan, search_.Next());
      ASSIGN_OR_RETURN(ready, StageAll(plan));
      if (!ready) continue;
      ASSIGN_OR_RETURN(ready, ProveAll(plan));
    }
    *state_.mutable_rules() = offer_.offer().rules();
    if (!offline_) prover_.ForgetOldFailures(offer_.offer());
    Switch(plan, state_);
    RETURN_IF_ERROR(Publish(locked_));
    RoundResult result = Account();
    // With no offer, nothing says which unfinished trees are still wanted.
    if (offline_) return result;
    if (auto tidied = RemoveUnusedTrees(locked_, search_.unfinished());
        !tidied.ok()) {
      result.report.add_notes(
          ValidUtf8(absl::StrCat("Old versions remain: ", tidied.message())));
    }
    return result;
  }

 private:
  // These two give false if the round must plan again. Trouble with what is in
  // service already holds up nothing else.
  absl::StatusOr<bool> StageAll(const Plan& plan) {
    for (const v1::Install& install : plan.installs) {
      const std::string& folder = install.tree().folder();
      if (InService(state_, install) && beyond_repair_.contains(folder)) {
        continue;
      }
      absl::Status staged = Stage(install);
      if (staged.ok()) continue;
      if (absl::IsCancelled(staged)) return staged;
      search_.CouldNotStage(install, staged);
      if (!InService(state_, install)) return false;
      beyond_repair_.insert(folder);
    }
    return true;
  }

  absl::StatusOr<bool> ProveAll(Plan& plan) {
    for (v1::Install& install : plan.installs) {
      if (beyond_repair_.contains(install.tree().folder())) continue;
      const int failures = state_.failures_size();
      RETURN_IF_ERROR(prover_.Prove(install, plan.installs));
      if (Proven(install) || !options_.validate) continue;
      const bool remembered = state_.failures_size() > failures;
      // Saved now, in case the next build takes the machine down.
      RETURN_IF_ERROR(locked_.Save());
      search_.DidNotPass(install, remembered);
      if (remembered || !InService(state_, install)) return false;
    }
    return true;
  }

  absl::Status Stage(const v1::Install& install) {
    const Root& root = locked_.root();
    const v1::StoredTree& tree = install.tree();
    RETURN_IF_ERROR(VariablesFor(root, {install}).status());
    if (Untouched(locked_, tree) &&
        Exists(root.manifests_folder() / tree.artifact_id())) {
      return absl::OkStatus();
    }
    options_.on_step(absl::StrCat("staging ", install.choice().name(), " ",
                                  install.artifact().version()));
    ASSIGN_OR_RETURN(const artifact::Manifest manifest,
                     offer_.ManifestOf(root, tree.artifact_id()));
    std::vector<std::string> damage;
    if (InService(state_, install)) {
      ASSIGN_OR_RETURN(const artifact::Cut cut, CutOf(manifest, tree));
      ASSIGN_OR_RETURN(damage, FindDamage(cut, root.TreeFolder(tree)));
    }
    absl::Status staged = StageTree(locked_, tree, manifest, depot_.pieces(),
                                    options_.stage, downloaded_bytes_);
    if (damage.empty()) return staged;
    if (!staged.ok()) {
      return Annotate(staged, damage[0] + ", and could not be repaired");
    }
    repaired_[install.choice().name()] = damage[0];
    return absl::OkStatus();
  }

  RoundResult Account() const {
    RoundResult result = search_.Account(before_, state_);
    result.report.set_downloaded_bytes(downloaded_bytes_);
    for (v1::ValidationResult& ran : prover_.Results()) {
      *result.report.add_results() = std::move(ran);
    }
    for (v1::NameChange& change : *result.report.mutable_names()) {
      const auto damage = repaired_.find(change.name());
      if (damage == repaired_.end()) continue;
      change.add_reasons(damage->second);
      if (change.action() == v1::NameChange::ACTION_KEPT) {
        change.set_action(v1::NameChange::ACTION_REPAIRED);
      }
    }
    return result;
  }

  LockedRoot& locked_;
  v1::AgentState& state_;
  const v1::AgentState before_;
  client::Depot& depot_;
  const SyncOptions& options_;
  const bool offline_;
  VettedOffer offer_;
  PlanSearch search_;
  Prover prover_;
  uint64_t downloaded_bytes_ = 0;
  // The first damage that each name had.
  std::map<std::string, std::string> repaired_;
  // Folders of current trees.
  std::set<std::string> beyond_repair_;
};

absl::StatusOr<std::string> DescribeWork(const Root& root,
                                         const v1::Install& install,
                                         VettedOffer& offer) {
  const v1::StoredTree& tree = install.tree();
  ASSIGN_OR_RETURN(const auto manifest,
                   offer.ManifestOf(root, tree.artifact_id()));
  ASSIGN_OR_RETURN(const artifact::Cut cut, CutOf(manifest, tree));
  std::string work = absl::StrCat(install.choice().name(), " would take ",
                                  FormatBytes(cut.DiskSize()), " in ",
                                  root.TreeFolder(tree).string());
  if (root.program_folder()) {
    absl::StrAppend(&work, ", and as much in place of ",
                    absl::StrJoin(tree.libraries(), " and "), " in ",
                    root.name());
  }
  return work + ".";
}

}  // namespace

absl::StatusOr<RoundResult> RunRound(LockedRoot& locked, const Site& site,
                                     const std::optional<v1::Offer>& offer,
                                     client::Depot& depot,
                                     const SyncOptions& options) {
  return Round(locked, site, offer, depot, options).Run();
}

absl::StatusOr<RoundResult> PreviewRound(const Root& root, const Site& site,
                                         const v1::Offer& offer,
                                         client::Depot& depot,
                                         const SyncOptions& options) {
  ASSIGN_OR_RETURN(v1::AgentState before, root.ReadState());
  if (options.retry || before.failures_host() != site.fingerprint) {
    before.clear_failures();
  }
  VettedOffer vetted(offer, depot, site, options);
  PlanSearch search(before, site, vetted, options);
  ASSIGN_OR_RETURN(Plan plan, search.Next());
  std::vector<std::string> work;
  for (v1::Install& install : plan.installs) {
    const v1::Install& current =
        SlotOf(before, install.choice().name()).current();
    if (SameSetting(install, current)) {
      *install.mutable_results() = current.results();
    }
    if (install.tree().folder() == current.tree().folder()) continue;
    ASSIGN_OR_RETURN(work.emplace_back(), DescribeWork(root, install, vetted));
  }
  v1::AgentState after = before;
  Switch(plan, after);
  RoundResult result = search.Account(before, after);
  result.report.set_dry_run(true);
  for (const std::string& note : work) result.report.add_notes(note);
  for (const std::string& library : TouchedSwaps(root, before)) {
    result.report.add_notes(absl::StrCat(
        "The swapped ", library,
        " has been touched since. If it differs, it would be put in again."));
  }
  return result;
}

}  // namespace gfxdepot::agent
