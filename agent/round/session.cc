#include "agent/round/session.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/strings/str_cat.h"
#include "agent/root/trees.h"
#include "agent/round/host_report.h"
#include "agent/round/upkeep.h"
#include "base/status.h"
#include "base/text.h"

namespace gfxdepot::agent {
namespace {

// No swap may be under way in the root.
absl::StatusOr<RootSite> SiteOf(const Root& root, const HostFacts& host) {
  RootSite site = {host, std::nullopt, host.profile, host.fingerprint};
  if (!root.program_folder()) return site;
  ASSIGN_OR_RETURN(site.program,
                   ProgramFolder::Examine(*root.program_folder()));
  site.profile = site.program->ProfileOn(host.profile);
  site.fingerprint +=
      FilesStamp(site.program->path, site.program->runtime_files);
  return site;
}

}  // namespace

Session::Session(Root root, client::Depot& depot, SyncOptions options,
                 std::optional<Setup> setup)
    : root_(std::move(root)),
      depot_(depot),
      options_(std::move(options)),
      setup_(std::move(setup)) {
  options_.probe.checker.owner = root_.owner();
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
  ASSIGN_OR_RETURN(const RootSite site, Survey(locked));
  ASSIGN_OR_RETURN(RoundResult result,
                   RunRound(locked, site, offer, depot_, options_));
  options_.retry = false;
  obstacles_ = result.obstacles;
  std::ranges::move(locked.notes(), std::back_inserter(notes_));
  for (const std::string& note : std::exchange(notes_, {})) {
    result.report.add_notes(ValidUtf8(note));
  }
  if (site.host.usable_devices.empty()) {
    result.report.add_notes(
        "This host has no usable AMD GPU; `gfxdepot doctor` says why.");
  }
  return result;
}

absl::StatusOr<RootSite> Session::Survey(LockedRoot& locked) {
  RETURN_IF_ERROR(Recover(locked));
  for (std::string& note : std::exchange(locked.notes(), {})) {
    if (std::ranges::count(notes_, note) == 0) {
      notes_.push_back(std::move(note));
    }
  }
  if (!host_ || !Unchanged(*host_, options_.probe)) {
    ASSIGN_OR_RETURN(host_, Probe(options_.probe));
  }
  return SiteOf(root_, *host_);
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
  ProbeOptions probe = options.probe;
  probe.checker.owner = root.owner();
  ASSIGN_OR_RETURN(const HostFacts host, Probe(probe));
  ASSIGN_OR_RETURN(const RootSite site, SiteOf(root, host));
  ASSIGN_OR_RETURN(const v1::Offer offer, depot.GetOffer(options.channel));
  return PreviewRound(root, site, offer, depot, options);
}

}  // namespace gfxdepot::agent
