#include "policy/channel/progress.h"

#include <algorithm>
#include <deque>
#include <set>
#include <tuple>

#include "base/message.h"
#include "base/version.h"
#include "policy/channel/rollout.h"
#include "policy/condition.h"
#include "policy/fleet.h"
#include "policy/planner.h"
#include "policy/resolve.h"

namespace gfxdepot::policy {
namespace {

using Progress = v1::ProcessorRollout;

// Where the live hosts of one processor stand to a rollout's artifact.
struct Census {
  std::vector<const v1::Cohort*> waiting;
  std::vector<const v1::Cohort*> updated;
  // The hosts whose roots those are.
  int64_t waiting_hosts = 0;
  int64_t updated_hosts = 0;
  // Some have it, and nothing newer is due.
  bool stay = false;
  // Some have an older build and wait for a newer one, which may yet fail.
  bool overtaken = false;
  bool have_newer = false;
};

using Censuses = std::map<std::string, Census>;

// What a root waits for and what it has, each by artifact id and processor.
struct Standing {
  void Add(const v1::CohortTraits& root, const Forecast& forecast,
           const v1::Resolution& due) {
    for (const Gate& gate : forecast.Awaited(due)) {
      for (const std::string& processor : gate.processors) {
        awaited.emplace(gate.artifact_id, processor);
      }
    }
    for (const auto& installation : root.installations()) {
      for (const auto& processor : ServedBy(installation, root)) {
        installed.emplace(installation.artifact_id(), processor);
      }
    }
  }

  std::set<std::pair<std::string, std::string>> awaited;
  std::set<std::pair<std::string, std::string>> installed;
};

// A channel's live cohorts, each with what is to come for it.
class Fleet {
 public:
  Fleet(const Listing& listing, const std::string& channel,
        absl::Span<const v1::Cohort> cohorts)
      : stock_(ChannelStock(listing, channel)),
        tables_(TablesFor(listing.rules)) {
    for (const v1::Cohort& cohort : cohorts) {
      if (cohort.live_hosts() == 0) continue;
      Member& member = members_.emplace_back(cohort, stock_, *tables_);
      member.due = member.forecast.Due().value_or(v1::Resolution());
      Standing standing;
      standing.Add(cohort.traits(), member.forecast, member.due);
      for (const auto& [id, processor] : standing.awaited) {
        censuses_[id][processor].waiting.push_back(&cohort);
      }
      for (const auto& [id, processor] : standing.installed) {
        censuses_[id][processor].updated.push_back(&cohort);
      }
      if (!CountedRoots(cohort).empty()) AddHosts(cohort, std::move(standing));
    }
  }

  // With only those that wait and those that are updated.
  Censuses Count(const v1::Rollout& rollout) const {
    const auto found = censuses_.find(rollout.artifact_id());
    return found == censuses_.end() ? Censuses() : found->second;
  }

  // Adds the rest.
  void LookAhead(const v1::Rollout& rollout, Censuses& censuses) const {
    const Contender* build =
        FindContender(stock_.builds, rollout.artifact_id());
    if (build == nullptr) return;
    const Version version(rollout.version());
    const auto is_newer = [&](const std::string& id, const std::string& text) {
      const Contender* other = FindContender(stock_.builds, id);
      return std::pair(Version(text), other ? other->sequence : 0) >
             std::pair(version, build->sequence);
    };
    for (const Member& member : members_) {
      const auto* has =
          FindInstallation(member.cohort.traits(), rollout.name());
      if (has == nullptr) continue;
      const bool newer_due =
          std::ranges::any_of(member.due.choices(), [&](const v1::Choice& due) {
            return due.name() == rollout.name() && Served(due) &&
                   is_newer(due.artifact_id(), due.version());
          });
      const bool has_it = has->artifact_id() == rollout.artifact_id();
      const bool has_newer = is_newer(has->artifact_id(), has->version());
      if (!has_it && !has_newer && !newer_due) continue;
      for (const std::string& processor : member.forecast.CouldRun(*build)) {
        Census& census = censuses[processor];
        census.stay |= has_it && !newer_due;
        census.have_newer |= has_newer;
        census.overtaken |= !has_it && !has_newer && member.takes_turns;
      }
    }
  }

  // Whether a live host follows the name, and has that processor.
  bool Has(const std::string& name, const std::string& processor) const {
    return std::ranges::any_of(members_, [&](const Member& member) {
      return std::ranges::count(member.due.choices(), name,
                                &v1::Choice::name) &&
             std::ranges::count(member.due.devices(), processor,
                                &v1::DeviceFit::processor);
    });
  }

 private:
  struct Member {
    Member(const v1::Cohort& of, const Stock& stock, const gpu::Tables& tables)
        : cohort(of),
          forecast(of.traits(), stock, tables),
          takes_turns(Condition(of.traits(), stock).TakesTurns()) {}

    const v1::Cohort& cohort;
    const Forecast forecast;
    const bool takes_turns;
    v1::Resolution due;
  };

  // `standing` is that of the cohort's own root.
  void AddHosts(const v1::Cohort& cohort, Standing standing) {
    for (const v1::CohortTraits& root : cohort.traits().later_roots()) {
      const Forecast forecast(root, stock_, *tables_);
      standing.Add(root, forecast, forecast.Due().value_or(v1::Resolution()));
    }
    for (const auto& [id, processor] : standing.awaited) {
      censuses_[id][processor].waiting_hosts += cohort.live_hosts();
    }
    for (const auto& [id, processor] : standing.installed) {
      censuses_[id][processor].updated_hosts += cohort.live_hosts();
    }
  }

  const Stock stock_;
  const std::shared_ptr<const gpu::Tables> tables_;
  std::deque<Member> members_;
  // By artifact id.
  std::map<std::string, Censuses> censuses_;
};

const v1::Block* BlockOn(const ListedArtifact& artifact,
                         const std::string& processor) {
  const auto& blocks = artifact.record.blocks();
  const auto found =
      std::ranges::find(blocks, processor, &v1::Block::processor);
  return found == blocks.end() ? nullptr : &*found;
}

// Whether hosts are still on their way to the artifact, or may come to be. Once
// it has passed, a host with nothing needs no turn and holds nothing up.
bool IsBusy(const v1::Rollout& rollout, const Progress& progress,
            const Census& census) {
  return census.overtaken || !progress.trying().empty() ||
         !progress.soaking().empty() ||
         std::ranges::any_of(census.waiting, [&](const v1::Cohort* cohort) {
           return !progress.passed_canary() || rollout.paused() ||
                  FindInstallation(cohort->traits(), rollout.name());
         });
}

bool IsSuperseded(const v1::Rollout& rollout, const Progress& progress,
                  const Census& census) {
  return census.have_newer && !IsBusy(rollout, progress, census) &&
         (!census.stay || !progress.halt_reason().empty() ||
          progress.resumed()) &&
         (!progress.closed() || rollout.paused());
}

// A host that is pinned, or has nothing yet, may never take a turn, and so its
// silence would never be noticed.
bool ExpectsCanary(const v1::Rollout& rollout, const Progress& progress,
                   const Census& census) {
  const auto could_be_it = [&](const v1::Cohort* cohort) {
    const v1::CohortTraits& traits = cohort->traits();
    return !traits.skips_validation() &&
           FindInstallation(traits, rollout.name()) &&
           !traits.pinned_versions().contains(rollout.name());
  };
  return !progress.passed_canary() &&
         (std::ranges::any_of(census.waiting, could_be_it) ||
          std::ranges::count(progress.soaking(), false,
                             &Progress::Turn::skips_validation) > 0);
}

// One that has ended is looked at again only for hosts that need a turn.
bool NeedsSettling(const v1::Rollout& rollout, const Censuses& censuses) {
  if (rollout.state() == v1::Rollout::ABORTED) return false;
  return IsUnderWay(rollout) ||
         std::ranges::any_of(censuses, [&](const auto& entry) {
           const Progress& progress = ProgressOf(rollout, entry.first);
           return !progress.closed() && IsBusy(rollout, progress, entry.second);
         });
}

void Settle(const ListedArtifact& artifact, absl::Time now, Censuses& censuses,
            v1::Rollout& rollout) {
  for (const auto& [processor, census] : censuses) {
    MutableProgress(rollout, processor);
  }
  bool unfinished = false;
  bool superseded = false;
  bool taken = false;
  for (Progress& progress : *rollout.mutable_processors()) {
    const Census& census = censuses[progress.processor()];
    progress.set_canary_expected(ExpectsCanary(rollout, progress, census));
    taken |= progress.passed_canary() || progress.unproven_hosts() > 0;
    if (IsSuperseded(rollout, progress, census)) {
      superseded = true;
    } else if (progress.closed() || BlockOn(artifact, progress.processor())) {
      continue;
    } else if (IsBusy(rollout, progress, census) || progress.resumed() ||
               !progress.halt_reason().empty()) {
      unfinished = true;
    } else {
      progress.set_closed(progress.passed_canary() && !rollout.paused());
    }
  }
  if (!unfinished && superseded) {
    End(v1::Rollout::SUPERSEDED, now, rollout);
  } else if (!unfinished && taken && !rollout.paused()) {
    End(v1::Rollout::COMPLETE, now, rollout);
  } else {
    SetUnderWay(rollout);
  }
}

// Returns what it went by.
Censuses Settle(const Listing& listing, const Fleet& fleet, absl::Time now,
                v1::Rollout& rollout) {
  Censuses censuses = fleet.Count(rollout);
  if (NeedsSettling(rollout, censuses)) {
    fleet.LookAhead(rollout, censuses);
    Settle(listing.artifacts.at(rollout.artifact_id()), now, censuses, rollout);
  }
  return censuses;
}

Progress::Stage StageOf(const v1::Rollout& rollout, const Progress& progress,
                        const Census& census) {
  if (!progress.block_reason().empty()) return Progress::BLOCKED;
  if (rollout.state() == v1::Rollout::ABORTED) return Progress::ABORTED;
  if (progress.closed()) return Progress::COMPLETE;
  if (rollout.state() == v1::Rollout::SUPERSEDED ||
      IsSuperseded(rollout, progress, census)) {
    return Progress::SUPERSEDED;
  }
  if (!progress.halt_reason().empty()) return Progress::HALTED;
  if (!IsBusy(rollout, progress, census) && !progress.resumed() &&
      progress.updated_hosts() > 0) {
    return Progress::COMPLETE;
  }
  if (progress.trying().empty() && !progress.soaking().empty()) {
    return Progress::SOAKING;
  }
  const Reach reach = ReachOn(PassageOf(rollout), {progress.processor()},
                              /*validates=*/progress.unproven_hosts() == 0);
  if (reach == Reach::kOpen) return Progress::OPEN;
  return reach == Reach::kPassed ? Progress::WIDENING : Progress::CANARY;
}

bool IsBlank(const Progress& progress) {
  return progress.waiting_hosts() + progress.updated_hosts() +
                 progress.failed() + progress.silences() ==
             0 &&
         !progress.passed_canary() && !progress.resumed() &&
         progress.trying().empty() && progress.halt_reason().empty() &&
         progress.block_reason().empty();
}

void Describe(const Listing& listing, const Fleet& fleet, Censuses censuses,
              v1::Rollout& rollout) {
  const absl::Duration soak = absl::Seconds(
      listing.channels.at(rollout.channel()).settings.soak_seconds());
  for (const auto& [processor, census] : censuses) {
    Progress& progress = MutableProgress(rollout, processor);
    progress.set_waiting_hosts(census.waiting_hosts);
    progress.set_updated_hosts(census.updated_hosts);
  }
  for (const v1::Block& block :
       listing.artifacts.at(rollout.artifact_id()).record.blocks()) {
    if (!IsBlank(ProgressOf(rollout, block.processor())) ||
        fleet.Has(rollout.name(), block.processor())) {
      MutableProgress(rollout, block.processor())
          .set_block_reason(block.reason());
    }
  }
  auto& rows = *rollout.mutable_processors();
  rows.erase(std::remove_if(rows.begin(), rows.end(), IsBlank), rows.end());
  for (Progress& progress : rows) {
    progress.set_stage(
        StageOf(rollout, progress, censuses[progress.processor()]));
    for (Progress::Turn& turn : *progress.mutable_soaking()) {
      *turn.mutable_expire_time() =
          ToTimestamp(ToTime(turn.start_time()) + soak);
    }
  }
  if (!rows.empty() && rollout.state() != v1::Rollout::ABORTED &&
      std::ranges::count(rows, Progress::BLOCKED, &Progress::stage) ==
          rows.size()) {
    rollout.set_state(v1::Rollout::BLOCKED);
  }
  std::sort(rows.begin(), rows.end(), [](const Progress& a, const Progress& b) {
    // By generation: gfx906 before gfx1030.
    return std::tuple(a.processor().size(), a.processor()) <
           std::tuple(b.processor().size(), b.processor());
  });
}

}  // namespace

bool ReplacesAnything(const ListedArtifact& artifact,
                      absl::Span<const v1::Cohort> cohorts,
                      const gpu::Tables& tables) {
  const v1::ArtifactSummary& summary = *artifact.summary;
  return std::ranges::any_of(cohorts, [&](const v1::Cohort& cohort) {
    const v1::CohortTraits& traits = cohort.traits();
    const auto* installed = FindInstallation(traits, summary.name());
    if (!installed || installed->artifact_id() == summary.id()) return false;
    // A host may get another HIP, and may have opt-ins of its own.
    v1::Profile profile = traits.profile();
    AllowAnyRuntime(profile);
    return !traits.trust().opt_ins().empty() ||
           !ServedAlone({artifact.summary}, profile, tables).empty();
  });
}

bool SettleRollouts(const std::string& channel,
                    absl::Span<const v1::Cohort> cohorts, absl::Time now,
                    Listing& listing) {
  auto& rollouts = listing.channels.at(channel).rollouts;
  if (rollouts.empty()) return false;
  const Fleet fleet(listing, channel, cohorts);
  bool changed = false;
  for (auto& [id, rollout] : rollouts) {
    const std::string before = StableBytes(rollout);
    Settle(listing, fleet, now, rollout);
    changed |= StableBytes(rollout) != before;
  }
  return changed;
}

std::vector<v1::Rollout> DescribeRollouts(const Listing& listing,
                                          const std::string& channel,
                                          absl::Span<const v1::Cohort> cohorts,
                                          absl::Time now) {
  const auto& rollouts = listing.channels.at(channel).rollouts;
  if (rollouts.empty()) return {};
  const Fleet fleet(listing, channel, cohorts);
  std::vector<v1::Rollout> described;
  for (const auto& [id, stored] : rollouts) {
    v1::Rollout& rollout = described.emplace_back(stored);
    Describe(listing, fleet, Settle(listing, fleet, now, rollout), rollout);
  }
  return described;
}

RolloutCohorts CohortsOf(const Listing& listing, const v1::Rollout& rollout,
                         absl::Span<const v1::Cohort> cohorts) {
  RolloutCohorts found;
  for (auto& [processor, census] :
       Fleet(listing, rollout.channel(), cohorts).Count(rollout)) {
    found.waiting[processor] = std::move(census.waiting);
    found.updated[processor] = std::move(census.updated);
  }
  return found;
}

}  // namespace gfxdepot::policy
