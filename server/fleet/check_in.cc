#include "server/fleet/check_in.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "artifact/signature.h"
#include "db/audit.h"
#include "db/hosts.h"
#include "db/listing_rows.h"
#include "db/tokens.h"
#include "gpu/target.h"
#include "policy/channel/cohort.h"
#include "policy/phrases.h"
#include "server/backend/request.h"

namespace gfxdepot::server {
namespace {

constexpr int kMaxLabels = 256;
// Of trusted keys, and of opt-ins.
constexpr int kMaxTrusted = 1000;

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

absl::Status CheckTrust(const v1::Trust& trust) {
  RETURN_IF_ERROR(CheckCount("trusted keys", trust.keys_size(), kMaxTrusted));
  RETURN_IF_ERROR(CheckCount("opt-ins", trust.opt_ins_size(), kMaxTrusted));
  for (const std::string& key : trust.keys()) {
    RETURN_IF_ERROR(artifact::PublicKey::FromBytes(key).status());
  }
  for (const v1::SubstitutionOptIn& opt_in : trust.opt_ins()) {
    RETURN_IF_ERROR(gpu::Processor::Parse(opt_in.device_processor()).status());
    RETURN_IF_ERROR(gpu::Processor::Parse(opt_in.code_processor()).status());
  }
  return absl::OkStatus();
}

absl::Status CheckReport(const v1::HostReport& report) {
  RETURN_IF_ERROR(CheckCount("bytes of a report", report.ByteSizeLong(),
                             kMaxHostReportSize));
  RETURN_IF_ERROR(
      CheckCount("devices", report.profile().devices_size(), kMaxDevices));
  RETURN_IF_ERROR(CheckCount("names", report.names_size(), kMaxNames));
  RETURN_IF_ERROR(CheckCount("labels", report.labels_size(), kMaxLabels));
  RETURN_IF_ERROR(CheckCount("lost blocks", report.lost_blocks_size(),
                             policy::kMostKeptBlocks));
  for (const std::string& label : policy::LabelsOf(report)) {
    RETURN_IF_ERROR(CheckLabel(label));
  }
  // One host's bad target must not fail every question about the fleet.
  for (const auto& device : report.profile().devices()) {
    if (device.target().empty()) continue;
    ASSIGN_OR_RETURN(const auto target, gpu::Target::Parse(device.target()));
    if (target.id() != device.target() || target.processor().generic()) {
      return absl::InvalidArgumentError(absl::StrCat(
          device.target(), " is not the canonical target of a device"));
    }
  }
  return CheckTrust(report.trust());
}

using Progress = v1::ProcessorRollout;

// The processors that are halted or open. Only these stages change offers.
std::map<std::string, Progress::Stage> SettledStages(
    const v1::Rollout& rollout) {
  std::map<std::string, Progress::Stage> stages;
  for (const Progress& progress : rollout.processors()) {
    const Progress::Stage stage = policy::StageOf(progress);
    if (stage == Progress::HALTED || stage == Progress::OPEN) {
      stages[progress.processor()] = stage;
    }
  }
  return stages;
}

absl::Status SaveTurns(db::Sql& sql, const v1::Rollout& rollout) {
  RETURN_IF_ERROR(db::SaveRollout(sql, rollout));
  return db::Advance(sql, db::Counter::kTurns).status();
}

absl::Status SaveVerdicts(db::Sql& sql, const v1::Rollout& before,
                          const v1::Rollout& after, absl::Time now) {
  RETURN_IF_ERROR(SaveTurns(sql, after));
  auto old_stages = SettledStages(before);
  if (SettledStages(after) == old_stages) return absl::OkStatus();
  for (const Progress& progress : after.processors()) {
    if (progress.halt_reason().empty() ||
        old_stages[progress.processor()] == Progress::HALTED) {
      continue;
    }
    RETURN_IF_ERROR(db::Audit(
        sql,
        {"gfxdepot", "halt",
         policy::BuildLabel(after.name(), after.version(), after.artifact_id()),
         absl::StrCat(progress.processor(), " in ", after.channel(), ": ",
                      progress.halt_reason())},
        now));
  }
  return db::Advance(sql, db::Counter::kListing).status();
}

// Whether the host may have the artifact. Another may have been quicker.
absl::StatusOr<bool> TryTakeTurn(Backend& backend, const std::string& channel,
                                 const policy::Gate& gate,
                                 const std::string& host) {
  return backend.catalog().Write([&](db::Sql& sql) -> absl::StatusOr<bool> {
    ASSIGN_OR_RETURN(auto rollout,
                     db::FindRollout(sql, channel, gate.artifact_id));
    if (!rollout) return false;
    const policy::Admission admission = policy::Admit(*rollout, gate, host);
    if (admission == policy::Admission::kMayTakeTurn) {
      policy::TakeTurn(gate, host,
                       backend.Now() + backend.settings().turn_timeout,
                       *rollout);
      RETURN_IF_ERROR(SaveTurns(sql, *rollout));
    }
    return admission != policy::Admission::kMustWait;
  });
}

// Counts a host's new passes and failures in the rollouts of its channel.
absl::Status RecordVerdicts(db::Sql& sql, const std::string& host,
                            const v1::CohortTraits& before,
                            const v1::CohortTraits& after, absl::Time now) {
  std::set<std::string> judged;
  for (const auto& verdict : after.verdicts()) {
    if (Digest::FromHex(verdict.artifact_id()).ok()) {
      judged.insert(verdict.artifact_id());
    }
  }
  for (const std::string& id : judged) {
    ASSIGN_OR_RETURN(const auto old, db::FindRollout(sql, after.channel(), id));
    if (!old) continue;
    v1::Rollout rollout = *old;
    if (policy::CountVerdicts(host, before, after, rollout)) {
      RETURN_IF_ERROR(SaveVerdicts(sql, *old, rollout, now));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<db::HostRow> SaveReport(db::Sql& sql, const std::string& host,
                                       const v1::HostReport& report,
                                       absl::Time now) {
  // The host may have been forgotten since it was let in.
  ASSIGN_OR_RETURN(const auto credential, db::FindCredential(sql, host));
  if (!credential) return absl::UnauthenticatedError("the host was forgotten");
  ASSIGN_OR_RETURN(const auto pins, db::LoadPins(sql));
  v1::CohortTraits traits = policy::TraitsOf(report);
  policy::ApplyPins(pins, host, policy::LabelsOf(report), traits);

  v1::CohortTraits before;
  ASSIGN_OR_RETURN(const auto old_row, db::FindHostRow(sql, host));
  if (old_row) {
    ASSIGN_OR_RETURN(before, db::LoadTraits(sql, old_row->cohort_id));
  }
  RETURN_IF_ERROR(RecordVerdicts(sql, host, before, traits, now));
  return db::SaveHost(sql, host, report, traits, now);
}

struct StoredHost {
  db::HostRow row;
  v1::CohortTraits traits;
};

// The host as stored, if its report has that digest.
absl::StatusOr<std::optional<StoredHost>> FindStored(
    const Call& call, const std::string& report_digest) {
  return call.backend.catalog().Read(
      [&](db::Sql& sql) -> absl::StatusOr<std::optional<StoredHost>> {
        ASSIGN_OR_RETURN(auto row, db::FindHostRow(sql, call.caller->host()));
        if (!row || row->report_digest != report_digest) return std::nullopt;
        ASSIGN_OR_RETURN(auto traits, db::LoadTraits(sql, row->cohort_id));
        return StoredHost{*std::move(row), std::move(traits)};
      });
}

absl::StatusOr<StoredHost> TakeReport(const Call& call, v1::HostReport report) {
  ASSIGN_OR_RETURN(*report.mutable_channel(), ChannelName(report.channel()));
  RETURN_IF_ERROR(CheckReport(report));
  ASSIGN_OR_RETURN(auto known,
                   FindStored(call, Digest::Of(StableBytes(report)).bytes()));
  if (known && known->row.live) {
    // An earlier release may have stored it, and seen fewer traits in it.
    v1::CohortTraits traits = policy::TraitsOf(report);
    *traits.mutable_pinned_versions() = known->traits.pinned_versions();
    if (db::CohortIdOf(traits) == known->row.cohort_id) {
      return *std::move(known);
    }
  }
  return call.backend.catalog().Write(
      [&](db::Sql& sql) -> absl::StatusOr<StoredHost> {
        ASSIGN_OR_RETURN(auto row, SaveReport(sql, call.caller->host(), report,
                                              call.backend.Now()));
        ASSIGN_OR_RETURN(auto traits, db::LoadTraits(sql, row.cohort_id));
        return StoredHost{std::move(row), std::move(traits)};
      });
}

// For a root that release 0.1.0 set up, and that so remembers nothing itself.
absl::StatusOr<v1::CheckInResponse> Recall(const Call& call) {
  const absl::StatusOr<v1::Host> host = call.backend.catalog().Read(
      [&](db::Sql& sql) { return db::LoadHost(sql, call.caller->host()); });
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

std::shared_ptr<const CohortPlan> PlanFor(const Snapshot& snapshot,
                                          const StoredHost& stored) {
  if (auto plan = snapshot.plans->Find(stored.row.cohort_id)) return plan;
  policy::Gating gating = policy::GatingOf(*snapshot.listing, stored.traits);
  const Digest offer = Digest::Of(StableBytes(
      policy::HostOffer(*snapshot.listing, stored.traits, gating.closed)));
  return snapshot.plans->Keep(stored.row.cohort_id,
                              {stored.traits, std::move(gating), offer});
}

std::string EtagOf(const CohortPlan& plan,
                   const std::vector<std::string>& withheld) {
  std::string etag = plan.offer_digest.bytes();
  for (const std::string& id : withheld) etag += ShortId(id);
  return etag;
}

policy::Admission AdmissionOf(const Call& call, const CohortPlan& plan,
                              const policy::Gate& gate) {
  return policy::Admit(
      call.snapshot->rollouts.at({plan.traits.channel(), gate.artifact_id}),
      gate, call.caller->host());
}

// The artifacts that the host must wait for, after taking any free turns.
absl::StatusOr<std::vector<std::string>> PassGates(const Call& call,
                                                   const CohortPlan& plan) {
  std::vector<std::string> withheld;
  for (const policy::Gate& gate : plan.gating.gates) {
    const policy::Admission admission = AdmissionOf(call, plan, gate);
    bool admitted = admission == policy::Admission::kAdmitted;
    if (admission == policy::Admission::kMayTakeTurn) {
      ASSIGN_OR_RETURN(admitted,
                       TryTakeTurn(call.backend, plan.traits.channel(), gate,
                                   call.caller->host()));
    }
    if (!admitted) withheld.push_back(gate.artifact_id);
  }
  return withheld;
}

}  // namespace

std::optional<v1::CheckInResponse> CheckInFromMemory(
    const Call& call, const v1::CheckInRequest& request) {
  const Receipt receipt = ParseReceipt(request.receipt());
  if (receipt.stamp != StampOf(call)) return std::nullopt;
  const auto plan = call.snapshot->plans->Find(receipt.cohort_id);
  if (plan == nullptr) return std::nullopt;
  std::vector<std::string> withheld;
  for (const policy::Gate& gate : plan->gating.gates) {
    const policy::Admission admission = AdmissionOf(call, *plan, gate);
    if (admission == policy::Admission::kMayTakeTurn) return std::nullopt;
    if (admission == policy::Admission::kMustWait) {
      withheld.push_back(gate.artifact_id);
    }
  }
  if (EtagOf(*plan, withheld) != request.offer_etag()) return std::nullopt;
  call.backend.NoteSeen(call.caller->host());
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
  call.backend.NoteSeen(call.caller->host());
  // The stamp is from before the row was read, so it never vouches for a
  // cohort that a pin has changed since.
  response.set_receipt(absl::StrCat(StampOf(call), " ", stored->row.cohort_id,
                                    " ", stored->row.report_digest));

  // The report itself may have halted or widened a rollout.
  Call later = call;
  ASSIGN_OR_RETURN(later.snapshot, call.backend.snapshots().Fresh());
  const auto plan = PlanFor(*later.snapshot, *stored);
  ASSIGN_OR_RETURN(auto withheld, PassGates(later, *plan));
  response.set_offer_etag(EtagOf(*plan, withheld));
  if (response.offer_etag() != request.offer_etag()) {
    std::ranges::copy(plan->gating.closed, std::back_inserter(withheld));
    *response.mutable_offer() =
        policy::HostOffer(later.listing(), plan->traits, withheld);
  }
  return response;
}

absl::Status RecordLiveness(Backend& backend) {
  const std::set<std::string> seen = backend.TakeSeen();
  const std::vector<std::string> names(seen.begin(), seen.end());
  const absl::Time now = backend.Now();
  return backend.catalog().Write([&](db::Sql& sql) {
    RETURN_IF_ERROR(db::MarkSeen(sql, names, now));
    return db::UpdateLiveness(sql, now - backend.settings().live_window);
  });
}

absl::Status ExpireTurns(Backend& backend) {
  ASSIGN_OR_RETURN(const auto snapshot, backend.snapshots().Fresh());
  const auto expire = [&backend](v1::Rollout& rollout) {
    return policy::ExpireTurns(backend.Now(), backend.settings().turn_timeout,
                               rollout);
  };
  for (const auto& [key, known] : snapshot->rollouts) {
    if (v1::Rollout trial = known; !expire(trial)) continue;
    RETURN_IF_ERROR(backend.catalog().Write([&](db::Sql& sql) -> absl::Status {
      ASSIGN_OR_RETURN(auto rollout,
                       db::FindRollout(sql, key.first, key.second));
      return rollout && expire(*rollout) ? SaveTurns(sql, *rollout)
                                         : absl::OkStatus();
    }));
  }
  return absl::OkStatus();
}

}  // namespace gfxdepot::server
