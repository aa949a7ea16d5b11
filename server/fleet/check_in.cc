#include "server/fleet/check_in.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/message.h"
#include "policy/resolve.h"
#include "server/access/identity.h"
#include "server/fleet/ledger.h"
#include "server/fleet/reports.h"

namespace gfxdepot::server {
namespace {

using policy::Admission;

struct Receipt {
  // Who wrote it, and when: see StampOf.
  std::string stamp;
  std::string cohort_id;
  std::string report_digest;
};

std::string StampOf(const Call& call) {
  return absl::StrCat(call.backend.instance_id(),
                      call.snapshot->versions.cohorts);
}

Receipt ParseReceipt(const std::string& bytes) {
  std::vector<std::string> parts =
      absl::StrSplit(bytes, absl::MaxSplits(' ', 2));
  parts.resize(3);
  return {std::move(parts[0]), std::move(parts[1]), std::move(parts[2])};
}

// For a root that release 0.1.0 set up, and that so remembers nothing itself.
absl::StatusOr<v1::CheckInResponse> Recall(const Call& call) {
  const absl::StatusOr<v1::Host> host = call.backend.catalog().Read(
      [&](db::Sql& sql) { return db::LoadHost(sql, call.caller->name()); });
  v1::CheckInResponse response;
  response.set_report_needed(true);
  if (absl::IsNotFound(host.status())) return response;
  RETURN_IF_ERROR(host.status());
  v1::HostReport& last = *response.mutable_last_report();
  last.set_channel(host->report().channel());
  *last.mutable_labels() = host->report().labels();
  *last.mutable_names() = host->report().names();
  return response;
}

// Gives `use` the forecast for hosts with those traits.
template <typename Use>
auto WithForecast(const Snapshot& snapshot, const v1::CohortTraits& traits,
                  Use use) {
  const policy::Stock stock =
      policy::ChannelStock(*snapshot.listing, traits.channel());
  const auto tables = policy::TablesFor(stock.rules);
  return use(policy::Forecast(traits, stock, *tables));
}

std::shared_ptr<const CohortPlan> PlanFor(const Snapshot& snapshot,
                                          const StoredHost& stored) {
  if (auto plan = snapshot.plans->Find(stored.row.cohort_id)) return plan;
  return WithForecast(snapshot, stored.traits, [&](const auto& forecast) {
    policy::Gating gating = forecast.Gates();
    const Digest offer = Digest::Of(StableBytes(forecast.Offer(gating.closed)));
    return snapshot.plans->Keep(stored.row.cohort_id,
                                {stored.traits, std::move(gating), offer});
  });
}

std::string EtagOf(const CohortPlan& plan,
                   const policy::ArtifactIds& withheld) {
  std::string etag = plan.offer_digest.bytes();
  for (const std::string& id : withheld) etag += ShortId(id);
  return etag;
}

const v1::Rollout& RolloutOf(const Snapshot& snapshot, const CohortPlan& plan,
                             const policy::Gate& gate) {
  return snapshot.rollouts.at({plan.traits.channel(), gate.artifact_id});
}

Admission AdmissionOf(const Snapshot& snapshot, const CohortPlan& plan,
                      const policy::Gate& gate, const std::string& host) {
  return policy::Admit(RolloutOf(snapshot, plan, gate), gate, host,
                       !plan.traits.skips_validation());
}

// The last call of `sync`, after which no round follows.
bool IsLeaving(const v1::CheckInRequest& request) {
  return request.round_ended() && request.wait_seconds() == 0;
}

// Whether the host has had its turn in the rollout, and has not used it.
bool GivesBack(const v1::CheckInRequest& request, const CohortPlan& plan,
               const v1::Rollout& rollout, const std::string& host) {
  const std::string& etag = request.offer_etag();
  const bool has_seen =
      absl::StartsWith(etag, plan.offer_digest.bytes()) &&
      !absl::StrContains(etag, ShortId(rollout.artifact_id()));
  return request.round_ended() && (has_seen || IsLeaving(request)) &&
         std::ranges::any_of(rollout.processors(), [&](const auto& progress) {
           return std::ranges::count(progress.trying(), host,
                                     &v1::ProcessorRollout::Turn::host) > 0;
         });
}

absl::Status GiveBack(db::Sql& sql, const Call& call,
                      const v1::Rollout& rollout) {
  const auto timing = TimingOf(call.backend, call.listing(), rollout.channel());
  ASSIGN_OR_RETURN(auto ledger, Ledger::Open(sql, rollout.channel(),
                                             rollout.artifact_id(), timing));
  if (!ledger) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto record, ledger->Find(call.caller->host()));
  if (record.state() != v1::RolloutHost::TRYING ||
      !IsAbout(record, *call.caller)) {
    return absl::OkStatus();
  }
  return ledger->Replace(record, policy::Excused(record, timing.now));
}

// Whether the host may have the artifact. Another may have been quicker. One
// that does not wait, as when a person runs `sync`, need not stand back.
absl::StatusOr<bool> TakeTurn(db::Sql& sql, const Call& call,
                              const CohortPlan& plan, const policy::Gate& gate,
                              bool waits) {
  const std::string& channel = plan.traits.channel();
  const std::string& host = call.caller->host();
  const bool validates = !plan.traits.skips_validation();
  const auto timing = TimingOf(call.backend, call.listing(), channel);
  ASSIGN_OR_RETURN(auto ledger,
                   Ledger::Open(sql, channel, gate.artifact_id, timing));
  if (!ledger) return false;
  const Admission admission =
      policy::Admit(ledger->rollout(), gate, host, validates);
  if (admission != Admission::kMayTakeTurn) {
    return admission == Admission::kAdmitted;
  }
  ASSIGN_OR_RETURN(const auto record, ledger->Find(host));
  if (waits && policy::StandsBack(record, timing)) return false;
  RETURN_IF_ERROR(ledger->Replace(
      record, policy::WithTurn(record, gate, validates, timing.now),
      *call.caller));
  return true;
}

// The artifacts that the host must wait for, after giving back the turns that
// it has had, and taking any free ones.
absl::StatusOr<policy::ArtifactIds> PassGates(
    const Call& call, const CohortPlan& plan,
    const v1::CheckInRequest& request) {
  const std::string& host = call.caller->host();
  db::Database& catalog = call.backend.catalog();
  policy::ArtifactIds given_back;
  for (const auto& [key, rollout] : call.snapshot->rollouts) {
    if (!GivesBack(request, plan, rollout, host)) continue;
    RETURN_IF_ERROR(catalog.Write(GiveBack, call, rollout));
    given_back.insert(rollout.artifact_id());
  }
  policy::ArtifactIds withheld;
  for (const policy::Gate& gate : plan.gating.gates) {
    const Admission admission = AdmissionOf(*call.snapshot, plan, gate, host);
    bool admitted = admission == Admission::kAdmitted &&
                    !given_back.contains(gate.artifact_id);
    if (admission == Admission::kMayTakeTurn && !IsLeaving(request)) {
      ASSIGN_OR_RETURN(admitted, catalog.Write(TakeTurn, call, plan, gate,
                                               request.wait_seconds() > 0));
    }
    if (!admitted) withheld.insert(gate.artifact_id);
  }
  return withheld;
}

}  // namespace

std::optional<v1::CheckInResponse> CheckInFromMemory(
    const Call& call, const v1::CheckInRequest& request) {
  const Receipt receipt = ParseReceipt(request.receipt());
  if (receipt.stamp != StampOf(call)) return std::nullopt;
  const Snapshot& snapshot = *call.snapshot;
  const auto plan = snapshot.plans->Find(receipt.cohort_id);
  if (plan == nullptr) return std::nullopt;
  const std::string& host = call.caller->host();
  policy::ArtifactIds withheld;
  for (const policy::Gate& gate : plan->gating.gates) {
    const Admission admission = AdmissionOf(snapshot, *plan, gate, host);
    if (admission == Admission::kMayTakeTurn ||
        GivesBack(request, *plan, RolloutOf(snapshot, *plan, gate), host)) {
      return std::nullopt;
    }
    if (admission == Admission::kMustWait) withheld.insert(gate.artifact_id);
  }
  if (EtagOf(*plan, withheld) != request.offer_etag()) return std::nullopt;
  call.backend.NoteSeen(call.caller->name());
  v1::CheckInResponse response;
  response.set_receipt(request.receipt());
  response.set_offer_etag(request.offer_etag());
  return response;
}

absl::StatusOr<v1::CheckInResponse> CheckIn(const Call& call,
                                            const v1::CheckInRequest& request) {
  if (auto unchanged = CheckInFromMemory(call, request)) return *unchanged;
  v1::CheckInResponse response;
  std::optional<StoredHost> stored;
  if (request.has_report()) {
    ASSIGN_OR_RETURN(stored, TakeReport(call, request.report()));
  } else if (request.recall()) {
    return Recall(call);
  } else {
    ASSIGN_OR_RETURN(
        stored,
        FindStored(call, ParseReceipt(request.receipt()).report_digest));
  }
  response.set_report_needed(!stored);
  if (!stored) return response;
  response.set_host(call.caller->host());
  response.set_further_root(IsFurtherRoot(*call.caller));
  call.backend.NoteSeen(call.caller->name());
  // The stamp is from before the row was read, so it never vouches for a
  // cohort that a pin has changed since.
  response.set_receipt(absl::StrCat(StampOf(call), " ", stored->row.cohort_id,
                                    " ", stored->row.report_digest));

  // The report itself may have halted or widened a rollout.
  Call later = call;
  ASSIGN_OR_RETURN(later.snapshot, call.backend.snapshots().Fresh());
  const auto plan = PlanFor(*later.snapshot, *stored);
  ASSIGN_OR_RETURN(auto withheld, PassGates(later, *plan, request));
  response.set_offer_etag(EtagOf(*plan, withheld));
  if (response.offer_etag() == request.offer_etag()) return response;
  withheld.insert(plan->gating.closed.begin(), plan->gating.closed.end());
  *response.mutable_offer() = WithForecast(
      *later.snapshot, plan->traits,
      [&](const auto& forecast) { return forecast.Offer(withheld); });
  return response;
}

std::string CohortOf(const std::string& receipt) {
  return ParseReceipt(receipt).cohort_id;
}

bool MayTakeTurn(const Snapshot& snapshot, const std::string& cohort_id) {
  const auto plan = snapshot.plans->Find(cohort_id);
  return plan == nullptr ||
         std::ranges::any_of(plan->gating.gates, [&](const policy::Gate& gate) {
           return AdmissionOf(snapshot, *plan, gate, "") !=
                  Admission::kMustWait;
         });
}

}  // namespace gfxdepot::server
