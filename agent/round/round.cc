// A round keeps this order, so that a crash leaves the old trees or the new:
//  1. Plan, and vet what the plan chose.
//  2. Stage each of its trees beside the current ones, verified and synced.
//  3. Validate each that has no proof, and run the site's test on them all.
//     After news in 1 to 3, start again.
//  4. Write the state. This one rename is the switch, for all names at once.
//  5. Flip the links, or swap the program's files (upkeep.h).
//  6. Remove the trees that are no longer needed.
// Whichever step fails, a blocked build still leaves service.

#include "agent/round/round.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "agent/program/swap.h"
#include "agent/root/contents.h"
#include "agent/root/environment.h"
#include "agent/root/state.h"
#include "agent/round/blocked.h"
#include "agent/round/host_report.h"
#include "agent/round/proof.h"
#include "agent/round/setbacks.h"
#include "agent/round/upkeep.h"
#include "base/status.h"
#include "base/text.h"
#include "client/vetted_offer.h"
#include "policy/passage.h"
#include "policy/resolve.h"

namespace gfxdepot::agent {
namespace {

Wishes WishesOf(const SyncOptions& options) {
  Wishes wishes = {.named = options.named_libraries,
                   .takes_sole_library = options.from_archive};
  // An archive's name is there whether or not the user gave it.
  if (!options.from_archive) {
    wishes.named.insert(options.names.begin(), options.names.end());
  }
  return wishes;
}

bool IsLackOfSpace(const absl::Status& status) {
  return absl::IsResourceExhausted(status) &&
         ReasonOf(status) != "RATE_LIMITED";
}

// Holds what a round has learnt. The root and its state are passed to each
// step, and a step that gives false calls for another plan. Trouble with what
// is in service already holds up nothing else.
class Round {
 public:
  // With no offer it is offline.
  Round(const Root& root, const v1::AgentState& state, const RootSite& site,
        const std::optional<v1::Offer>& offer, client::Depot& depot,
        const SyncOptions& options)
      : site_(site),
        options_(options),
        given_(offer),
        offer_(offer.value_or(policy::OfferOf({}, state.rules())), depot,
               options.trust) {
    if (site.program) {
      graft_.emplace(*site.program, site.profile, root, state,
                     WishesOf(options));
    }
    for (const v1::Slot& slot : state.slots()) {
      Recall(root, slot.current());
      Recall(root, slot.previous());
    }
  }

  absl::StatusOr<RoundResult> Run(LockedRoot& locked) {
    v1::AgentState& state = locked.state();
    const v1::AgentState before = state;
    absl::StatusOr<Plan> plan = Change(locked);
    if (absl::IsCancelled(plan.status())) return plan.status();
    if (!plan.ok()) {
      locked.Revert();
      NoteBlocks(state);
      PublishUnblocked(locked).IgnoreError();
      if (!absl::IsResourceExhausted(plan.status())) return plan.status();
    }
    RoundResult result = Account(before, state, plan.value_or(Plan()));
    result.failure.Update(plan.status());
    // With no offer, nothing says which unfinished trees are still wanted.
    if (given_ && plan.ok()) {
      const absl::Status tidied =
          RemoveUnusedTrees(locked, setbacks_.unfinished(), options_.keep_old);
      if (!tidied.ok() && locked.unsaved().ok()) {
        locked.notes().push_back(
            absl::StrCat("Old versions remain: ", tidied.message()));
      }
    }
    if (plan.ok() && !locked.unsaved().ok()) {
      locked.notes().push_back(
          absl::StrCat("The disk of ", locked.root().name(),
                       " is full, so nothing new can be installed."));
    }
    const absl::Status& full = plan.ok() ? locked.unsaved() : plan.status();
    if (!full.ok() && obstacles_.empty()) {
      obstacles_.push_back(NoSpaceResult(site_, {}, full));
    }
    result.obstacles = obstacles_;
    result.worth_retrying |= !obstacles_.empty();
    return result;
  }

  absl::StatusOr<RoundResult> Preview(const Root& root, v1::AgentState before) {
    ForgetStaleVerdicts(site_, options_, before);
    NoteBlocks(before);
    Plan plan;
    for (bool ready = false; !ready;) {
      ASSIGN_OR_RETURN(plan, NextPlan(before));
      ASSIGN_OR_RETURN(ready, Vet(before, plan));
      ready = ready && IsIdle(root, before, plan);
    }
    std::vector<std::string> work;
    for (v1::Install& install : plan.installs) {
      const v1::Install& current =
          SlotOf(before, install.choice().name()).current();
      if (SameSetting(install, current)) {
        *install.mutable_results() = current.results();
      }
      if (!ChangesFiles(before, install)) continue;
      ASSIGN_OR_RETURN(work.emplace_back(), DescribeWork(root, install));
    }
    v1::AgentState after = before;
    Switch(plan, after);
    DropStaleVariables(site_.profile, after);
    withdrawn_ = WithdrawBlocked(offer_.shortlist(), kept_, after).reasons;
    RoundResult result = Account(before, after, plan);
    result.report.set_dry_run(true);
    for (const std::string& note : work) result.report.add_notes(note);
    for (const std::string& library : TouchedSwaps(root, before)) {
      result.report.add_notes(absl::StrCat(
          "The swapped ", library,
          " has been touched since. If it differs, it would be put in again."));
    }
    return result;
  }

 private:
  // A program's install has only the part of its artifact that it took.
  void Recall(const Root& root, const v1::Install& known) {
    v1::ArtifactSummary vetted = known.artifact();
    if (graft_ && known.has_tree()) {
      if (const auto manifest = ReadManifest(root, vetted.id());
          manifest.ok()) {
        graft_->Learn(*manifest);
        vetted = manifest->summary();
      }
    }
    offer_.Recall(vetted,
                  {known.signatures().begin(), known.signatures().end()});
  }

  // Steps 1 to 5.
  absl::StatusOr<Plan> Change(LockedRoot& locked) {
    v1::AgentState& state = locked.state();
    ForgetStaleVerdicts(site_, options_, state);
    NoteBlocks(state);
    RETURN_IF_ERROR(prover_.ReviewGpus(state));
    Plan plan;
    for (bool ready = false; !ready;) {
      ASSIGN_OR_RETURN(plan, NextPlan(state));
      ASSIGN_OR_RETURN(ready, Vet(state, plan));
      ready = ready && IsIdle(locked.root(), state, plan);
      ASSIGN_OR_RETURN(ready, ready ? Stage(locked, plan) : false);
      ASSIGN_OR_RETURN(ready, ready ? Prove(locked, plan) : false);
      ASSIGN_OR_RETURN(ready, ready ? Test(locked, plan) : false);
      ready = ready && IsIdle(locked.root(), state, plan);
    }
    *state.mutable_rules() = offer_.rules();
    state.mutable_unjudged()->Add(obstacles_.begin(), obstacles_.end());
    if (given_) ForgetOldFailures(offer_.shortlist(), state);
    Switch(plan, state);
    DropStaleVariables(site_.profile, state);
    RETURN_IF_ERROR(PublishUnblocked(locked));
    return plan;
  }

  // An archive is the user's own choice, and no server's block applies to it.
  void NoteBlocks(v1::AgentState& state) {
    if (options_.from_archive) return;
    if (given_) RememberBlocks(*given_, site_.profile, state);
    kept_ = state.blocks();
  }

  absl::Status PublishUnblocked(LockedRoot& locked) {
    Withdrawal withdrawal =
        WithdrawBlocked(offer_.shortlist(), kept_, locked.state());
    withdrawn_.merge(withdrawal.reasons);
    return Publish(locked, withdrawal.folders);
  }

  absl::StatusOr<Plan> NextPlan(const v1::AgentState& state) {
    policy::RootFacts root = {.profile = site_.profile,
                              .names = options_.names,
                              .skips_validation = !options_.validate,
                              .in_program = site_.program.has_value()};
    policy::Shortlist offered = offer_.shortlist();
    policy::KeepToLostBlocks(kept_, {}, offered);
    std::set<std::string> installed;
    for (const v1::Slot& slot : state.slots()) {
      installed.insert(slot.current().artifact().id());
    }
    const auto tables = policy::TablesFor(offer_.rules());
    policy::KeepToPassed(site_.profile, installed, *tables, offered);
    if (!setbacks_.Narrow(root, offered)) return Plan();
    return graft_ ? PlanForProgram(state, root, std::move(offered),
                                   offer_.rules(), *graft_)
                  : PlanRound(state, root, offered, offer_.rules());
  }

  // A program's files are not changed while it runs.
  bool IsIdle(const Root& root, const v1::AgentState& state, const Plan& plan) {
    for (const v1::Install& install : plan.installs) {
      if (!root.program_folder() || !ChangesFiles(state, install)) continue;
      const absl::Status idle = CheckNotRunning(*root.program_folder());
      if (!idle.ok()) setbacks_.CouldNotStage(state, plan, install, idle);
      return idle.ok();
    }
    return true;
  }

  absl::StatusOr<bool> Vet(const v1::AgentState& state, Plan& plan) {
    bool stands = true;
    for (v1::Install& install : plan.installs) {
      const std::string& id = install.artifact().id();
      if (const auto* signatures = offer_.SignaturesOf(id)) {
        *install.mutable_signatures() = {signatures->begin(),
                                         signatures->end()};
      }
      if (!offer_.NeedsVetting(id)) continue;
      stands = false;
      absl::Status vetted = offer_.Vet(id);
      if (absl::IsCancelled(vetted)) return vetted;
      if (!vetted.ok()) {
        setbacks_.CouldNotStage(state, plan, install, vetted);
      } else if (graft_) {
        ASSIGN_OR_RETURN(const auto manifest, offer_.ManifestOf(id));
        graft_->Learn(manifest);
      }
    }
    return stands;
  }

  absl::StatusOr<bool> Stage(LockedRoot& locked, Plan& plan) {
    for (v1::Install& install : plan.installs) {
      const std::string& folder = install.tree().folder();
      const bool in_service = InService(locked.state(), install);
      if (in_service && beyond_repair_.contains(folder)) continue;
      absl::Status staged = StageOne(locked, plan, install);
      if (staged.ok()) staged = Describe(locked.root(), install);
      if (staged.ok()) continue;
      if (absl::IsCancelled(staged)) return staged;
      if (IsLackOfSpace(staged)) {
        obstacles_.push_back(NoSpaceResult(site_, install, staged));
      }
      setbacks_.CouldNotStage(locked.state(), plan, install, staged);
      if (!in_service) return false;
      beyond_repair_.insert(folder);
    }
    return true;
  }

  absl::StatusOr<bool> Prove(LockedRoot& locked, Plan& plan) {
    const v1::AgentState& state = locked.state();
    for (v1::Install& install : plan.installs) {
      if (beyond_repair_.contains(install.tree().folder())) continue;
      const int failures = state.failures_size();
      RETURN_IF_ERROR(prover_.Prove(locked, install, plan.installs));
      if (Proven(install) || !options_.validate) continue;
      const bool remembered = state.failures_size() > failures;
      // Saved now, in case the next build takes the machine down.
      RETURN_IF_ERROR(locked.Save());
      setbacks_.DidNotPass(state, plan, install, remembered);
      if (remembered || !InService(state, install)) return false;
    }
    return true;
  }

  absl::StatusOr<bool> Test(LockedRoot& locked, Plan& plan) {
    const v1::AgentState& state = locked.state();
    const int failures = state.failures_size();
    ASSIGN_OR_RETURN(const auto refused, prover_.Test(locked, plan.installs));
    if (refused.empty()) return true;
    RETURN_IF_ERROR(locked.Save());
    for (const v1::Install& install : refused) {
      setbacks_.DidNotPass(state, plan, install,
                           state.failures_size() > failures);
    }
    return false;
  }

  absl::StatusOr<artifact::Manifest> ManifestOf(const Root& root,
                                                const v1::StoredTree& tree) {
    if (auto own = ReadManifest(root, tree.artifact_id()); own.ok()) return own;
    return offer_.ManifestOf(tree.artifact_id());
  }

  absl::Status StageOne(LockedRoot& locked, const Plan& plan,
                        const v1::Install& install) {
    const Root& root = locked.root();
    const v1::StoredTree& tree = install.tree();
    RETURN_IF_ERROR(CheckFolderNames(install.artifact()));
    if (Untouched(locked, tree) &&
        Exists(root.ManifestFile(tree.artifact_id()))) {
      return absl::OkStatus();
    }
    options_.on_step(absl::StrCat("staging ", install.choice().name(), " ",
                                  install.artifact().version()));
    ASSIGN_OR_RETURN(const auto manifest, ManifestOf(root, tree));
    std::vector<std::string> damage;
    if (InService(locked.state(), install)) {
      ASSIGN_OR_RETURN(const artifact::Cut cut, CutOf(manifest, tree));
      ASSIGN_OR_RETURN(damage, FindDamage(cut, root.TreeFolder(tree)));
    }
    absl::Status staged = StageMakingRoom(locked, plan, tree, manifest);
    if (damage.empty()) return staged;
    if (staged.ok()) repaired_[install.choice().name()] = damage[0];
    return Annotate(staged, damage[0] + ", and could not be repaired");
  }

  absl::Status StageMakingRoom(LockedRoot& locked, const Plan& plan,
                               const v1::StoredTree& tree,
                               const artifact::Manifest& manifest) {
    std::set<std::string> wanted;
    for (const v1::Install& one : plan.installs) {
      wanted.insert(one.tree().folder());
    }
    for (;;) {
      absl::Status staged = StageTree(locked, tree, manifest, offer_.pieces(),
                                      options_.stage, downloaded_bytes_);
      if (!IsLackOfSpace(staged)) return staged;
      ASSIGN_OR_RETURN(const artifact::Cut cut, CutOf(manifest, tree));
      const uint64_t size = cut.DiskSize();
      const uint64_t present = DiskSizeOf(locked.root().TreeFolder(tree));
      if (!GiveUpOldTree(locked, wanted, size - std::min(size, present))
               .value_or(false)) {
        return staged;
      }
    }
  }

  // Gives a staged install its contents.
  absl::Status Describe(const Root& root, v1::Install& install) {
    if (install.has_contents() || !install.tree().libraries().empty()) {
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const auto manifest, ManifestOf(root, install.tree()));
    ASSIGN_OR_RETURN(const artifact::Cut cut, CutOf(manifest, install.tree()));
    *install.mutable_contents() =
        ContentsOf(manifest, cut, root.TreeFolder(install.tree()));
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> DescribeWork(const Root& root,
                                           const v1::Install& install) {
    const v1::StoredTree& tree = install.tree();
    ASSIGN_OR_RETURN(const auto manifest, ManifestOf(root, tree));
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

  RoundResult Account(const v1::AgentState& before, const v1::AgentState& after,
                      const Plan& plan) const {
    RoundResult result =
        setbacks_.Account(before, after, plan, offer_.shortlist(), options_);
    v1::SyncReport& report = result.report;
    report.set_downloaded_bytes(downloaded_bytes_);
    for (const auto& note : offer_.NotesFor(site_.profile)) {
      report.add_notes(note);
    }
    report.mutable_notes()->MergeFrom(plan.resolution.notes());
    report.mutable_results()->Add(prover_.results().begin(),
                                  prover_.results().end());
    for (const v1::KeptBlock& block : kept_) {
      if (block.lost()) report.add_notes(policy::ExplainLostBlock(block));
    }
    for (v1::NameChange& change : *report.mutable_names()) {
      if (withdrawn_.contains(change.name())) {
        change.add_reasons(withdrawn_.at(change.name()));
      }
      if (!repaired_.contains(change.name())) continue;
      change.add_reasons(repaired_.at(change.name()));
      if (change.action() == v1::NameChange::ACTION_KEPT) {
        change.set_action(v1::NameChange::ACTION_REPAIRED);
      }
    }
    return result;
  }

  const RootSite& site_;
  const SyncOptions& options_;
  const std::optional<v1::Offer>& given_;
  client::VettedOffer offer_;
  std::optional<Graft> graft_;
  policy::KeptBlocks kept_;
  // See Withdrawal::reasons.
  std::map<std::string, std::string> withdrawn_;
  std::vector<v1::ValidationResult> obstacles_;
  Setbacks setbacks_;
  Prover prover_{site_, options_};
  uint64_t downloaded_bytes_ = 0;
  // The first damage that each name had.
  std::map<std::string, std::string> repaired_;
  // Folders of current trees.
  std::set<std::string> beyond_repair_;
};

}  // namespace

absl::StatusOr<RoundResult> RunRound(LockedRoot& locked, const RootSite& site,
                                     const std::optional<v1::Offer>& offer,
                                     client::Depot& depot,
                                     const SyncOptions& options) {
  return Round(locked.root(), locked.state(), site, offer, depot, options)
      .Run(locked);
}

absl::StatusOr<RoundResult> PreviewRound(const Root& root, const RootSite& site,
                                         const v1::Offer& offer,
                                         client::Depot& depot,
                                         const SyncOptions& options) {
  ASSIGN_OR_RETURN(const v1::AgentState state, root.ReadState());
  return Round(root, state, site, offer, depot, options).Preview(root, state);
}

}  // namespace gfxdepot::agent
