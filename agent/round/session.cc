#include "agent/round/session.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "agent/root/trees.h"
#include "agent/round/host_report.h"
#include "agent/round/upkeep.h"
#include "base/status.h"
#include "base/text.h"

namespace gfxdepot::agent {
namespace {

// No swap may be under way in the root. `known` is kept for the next call.
absl::StatusOr<RootSite> SiteOf(const Root& root, const HostFacts& host,
                                const SyncOptions& options, bool counts_kernels,
                                std::optional<ExaminedProgram>& known) {
  RootSite site = {host, std::nullopt, host.profile, host.fingerprint};
  const Path folder = root.program_folder().value_or("");
  if (folder.empty() && !options.program) return site;
  counts_kernels |= !options.trust.opt_ins().empty();
  if (!known || known->stamp != StampOfPaths(known->watched) ||
      (counts_kernels && !known->counts_kernels)) {
    ASSIGN_OR_RETURN(const ProgramPlace place,
                     options.program ? *options.program : PlaceAt(folder));
    ASSIGN_OR_RETURN(
        const ProgramFolder program,
        ProgramFolder::Examine(place, folder,
                               options.variables.value_or(ChangedEnvironment(
                                   options.probe.checker.environment)),
                               counts_kernels));
    const auto watched = WatchedPaths(place, program.back_ends);
    known = {program, watched, StampOfPaths(watched), counts_kernels};
  }
  site.program = known->program;
  site.profile = site.program->ProfileOn(host.profile);
  site.fingerprint += FilesStamp(folder, site.program->runtime_files);
  return site;
}

ProbeOptions ProbeFor(const Root& root, const SyncOptions& options) {
  ProbeOptions probe = options.probe;
  probe.checker.owner = root.owner();
  if (options.program) probe.programs = {options.program->path};
  return probe;
}

bool HasOptIns(const std::optional<v1::Offer>& offer) {
  return offer && !offer->rules().opt_ins().empty();
}

}  // namespace

Session::Session(Root root, client::Depot& depot, SyncOptions options,
                 std::optional<Setup> setup)
    : root_(std::move(root)),
      depot_(depot),
      options_(std::move(options)),
      setup_(std::move(setup)) {
  options_.probe = ProbeFor(root_, options_);
}

absl::StatusOr<v1::HostReport> Session::Report() {
  ASSIGN_OR_RETURN(LockedRoot locked,
                   LockedRoot::Open(root_, options_.probe.checker.cancel));
  ASSIGN_OR_RETURN(const RootSite site, Survey(locked));
  return HostReportOf(locked.state(), site, options_, obstacles_);
}

absl::StatusOr<v1::Offer> Session::CheckIn(absl::Duration wait) {
  if (setup_) RETURN_IF_ERROR(setup_->Recall(depot_, options_));
  ASSIGN_OR_RETURN(const v1::HostReport report, Report());
  ASSIGN_OR_RETURN(v1::Offer offer, depot_.CheckIn(report, wait));
  if (setup_) RETURN_IF_ERROR(setup_->Settle(options_));
  return offer;
}

absl::StatusOr<RoundResult> Session::Sync(
    const std::optional<v1::Offer>& offer) {
  ASSIGN_OR_RETURN(LockedRoot locked,
                   LockedRoot::Open(root_, options_.probe.checker.cancel));
  ASSIGN_OR_RETURN(const RootSite site, Survey(locked, offer));
  // Its swaps may come faster than a folder's time can show.
  program_.reset();
  ASSIGN_OR_RETURN(RoundResult result,
                   RunRound(locked, site, offer, depot_, options_));
  options_.retry = false;
  obstacles_ = result.obstacles;
  TakeNotes(locked);
  for (const std::string& note : std::exchange(notes_, {})) {
    result.report.add_notes(ValidUtf8(note));
  }
  if (site.host.usable_devices.empty()) {
    result.report.add_notes(
        "This host has no usable AMD GPU; `gfxdepot doctor` says why.");
  }
  return result;
}

absl::StatusOr<RootSite> Session::Survey(
    LockedRoot& locked, const std::optional<v1::Offer>& offer) {
  RETURN_IF_ERROR(Recover(locked));
  TakeNotes(locked);
  if (!host_ || !Unchanged(*host_, options_.probe)) {
    ASSIGN_OR_RETURN(host_, Probe(options_.probe));
  }
  return SiteOf(root_, *host_, options_,
                HasOptIns(offer) || !locked.state().rules().opt_ins().empty(),
                program_);
}

void Session::TakeNotes(LockedRoot& locked) {
  for (std::string& note : std::exchange(locked.notes(), {})) {
    if (std::ranges::count(notes_, note) == 0) {
      notes_.push_back(std::move(note));
    }
  }
}

absl::StatusOr<RoundResult> SyncOnce(Session& session) {
  ASSIGN_OR_RETURN(const v1::Offer offer,
                   session.CheckIn(absl::ZeroDuration()));
  absl::StatusOr<RoundResult> result = session.Sync(offer);
  if (!result.ok() && session.options().from_archive) return result;
  const absl::Status reported = session.CheckIn(absl::ZeroDuration()).status();
  if (result.ok() && !reported.ok()) {
    result->report.add_notes(ValidUtf8(absl::StrCat(
        "The server has not heard of this: ", reported.message())));
  }
  return result;
}

absl::StatusOr<RoundResult> PreviewSync(const Root& root, client::Depot& depot,
                                        const SyncOptions& options) {
  ASSIGN_OR_RETURN(const v1::AgentState state, root.ReadState());
  if (state.has_pending_swap()) {
    return absl::FailedPreconditionError(
        absl::StrCat("a swap in ", root.name(),
                     " was interrupted. Run without --dry-run to finish it"));
  }
  ASSIGN_OR_RETURN(const HostFacts host, Probe(ProbeFor(root, options)));
  ASSIGN_OR_RETURN(const v1::Offer offer, depot.GetOffer(options.channel));
  std::optional<ExaminedProgram> program;
  ASSIGN_OR_RETURN(const RootSite site,
                   SiteOf(root, host, options, HasOptIns(offer), program));
  return PreviewRound(root, site, offer, depot, options);
}

}  // namespace gfxdepot::agent
