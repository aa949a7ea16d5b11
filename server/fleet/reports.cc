#include "server/fleet/reports.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "artifact/signature.h"
#include "db/listing_rows.h"
#include "db/switches.h"
#include "gpu/target.h"
#include "policy/channel/cohort.h"
#include "policy/channel/history.h"
#include "server/access/identity.h"
#include "server/backend/request.h"
#include "server/fleet/ledger.h"

namespace gfxdepot::server {
namespace {

constexpr int kMaxLabels = 256;
// Of trusted keys, and of opt-ins.
constexpr int kMaxTrusted = 1000;
// A waiting agent counts as seen, though it tells of a rollback only when its
// wait ends.
constexpr absl::Duration kUnreported = absl::Minutes(15);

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
  RETURN_IF_ERROR(CheckCount(
      "installed names",
      report.installations_size() + report.held_out_names_size(), kMaxNames));
  RETURN_IF_ERROR(
      CheckCount("switches", report.switches_size(), db::kKeptSwitches));
  RETURN_IF_ERROR(CheckMachine(report.claim().machine()));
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

// Counts the news in one rollout. A rollout that was done before the news came
// is not halted by it, though the keeper may not have closed it yet.
absl::Status CountNews(db::Sql& sql, const Call& call, const policy::News& news,
                       const std::string& artifact_id, bool settled = false) {
  const std::string& channel = news.traits.channel();
  const policy::Timing timing = TimingOf(call.backend, call.listing(), channel);
  ASSIGN_OR_RETURN(auto ledger,
                   Ledger::Open(sql, channel, artifact_id, timing));
  if (!ledger || ledger->frozen()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto before, ledger->Find(call.caller->host()));
  const v1::RolloutHost after =
      policy::AfterNews(before, news, ledger->rollout(), timing);
  if (settled || !ledger->WouldHalt(before, after)) {
    return ledger->Replace(before, after, *call.caller);
  }
  RETURN_IF_ERROR(Settle(sql, call.listing(), channel, timing.now));
  return CountNews(sql, call, news, artifact_id, /*settled=*/true);
}

bool ExpectsCanary(const Snapshot& snapshot) {
  return std::ranges::any_of(snapshot.rollouts, [](const auto& entry) {
    return std::ranges::any_of(entry.second.processors(),
                               &v1::ProcessorRollout::canary_expected);
  });
}

absl::StatusOr<StoredHost> SaveReport(db::Sql& sql, const Call& call,
                                      const v1::HostReport& report) {
  const std::string& host = call.caller->host();
  const std::string& key = call.caller->name();
  const absl::Time now = call.backend.Now();
  ASSIGN_OR_RETURN(const size_t roots,
                   AdmitClaim(sql, *call.caller, report.claim(), now));
  ASSIGN_OR_RETURN(const auto pins, db::LoadPins(sql));
  v1::CohortTraits traits = policy::TraitsOf(report);
  policy::ApplyPins(pins, host, policy::LabelsOf(report), traits);

  ASSIGN_OR_RETURN(const db::LastWord last, db::FindLastWord(sql, key));
  // What a new host's root did earlier, it may have done as another host.
  const absl::Time earliest =
      last.row ? last.row->last_seen - kUnreported : absl::InfiniteFuture();
  const policy::News news = {
      traits, policy::ResultsBetween(*last.report, report),
      policy::SwitchesBetween(*last.report, report, earliest, now)};
  for (const std::string& id : policy::ConcernedBy(news)) {
    if (!call.snapshot->rollouts.contains({traits.channel(), id})) continue;
    RETURN_IF_ERROR(CountNews(sql, call, news, id));
  }
  ASSIGN_OR_RETURN(auto row, db::SaveHost(sql, key, last, report, traits, now));
  if (roots > 1) RETURN_IF_ERROR(db::RankRoots(sql, host));
  RETURN_IF_ERROR(db::ExtendHistory(sql, key, news.results));
  RETURN_IF_ERROR(db::AddSwitches(sql, key, news.switches));
  // It must not wait for the canary that it was itself expected to be.
  if (last.row && !last.report->skips_validation() &&
      report.skips_validation() && ExpectsCanary(*call.snapshot)) {
    RETURN_IF_ERROR(Settle(sql, call.listing(), traits.channel(), now));
  }
  return StoredHost{std::move(row), std::move(traits)};
}

}  // namespace

absl::StatusOr<std::optional<StoredHost>> FindStored(
    const Call& call, const std::string& report_digest) {
  return call.backend.catalog().Read(
      [&](db::Sql& sql) -> absl::StatusOr<std::optional<StoredHost>> {
        ASSIGN_OR_RETURN(auto row, db::FindHostRow(sql, call.caller->name()));
        if (!row || row->report_digest != report_digest) return std::nullopt;
        ASSIGN_OR_RETURN(auto traits, db::LoadTraits(sql, row->cohort_id));
        return StoredHost{*std::move(row), std::move(traits)};
      });
}

absl::StatusOr<StoredHost> TakeReport(const Call& call,
                                      const v1::HostReport& report) {
  ASSIGN_OR_RETURN(const std::string channel, ChannelName(report.channel()));
  if (channel != report.channel()) {
    v1::HostReport canonical = report;
    canonical.set_channel(channel);
    return TakeReport(call, canonical);
  }
  RETURN_IF_ERROR(CheckReport(report));
  ASSIGN_OR_RETURN(auto known,
                   FindStored(call, Digest::Of(StableBytes(report)).bytes()));
  if (known && known->row.live) return *std::move(known);
  return call.backend.catalog().Write(SaveReport, call, report);
}

absl::Status RecordLiveness(Backend& backend) {
  std::map<int64_t, std::vector<std::string>> by_second;
  for (const auto& [name, time] : backend.TakeSeen()) {
    by_second[absl::ToUnixSeconds(time)].push_back(name);
  }
  const absl::Time now = backend.Now();
  return backend.catalog().Write([&](db::Sql& sql) {
    for (const auto& [second, names] : by_second) {
      RETURN_IF_ERROR(db::MarkSeen(sql, names, absl::FromUnixSeconds(second)));
    }
    return db::UpdateLiveness(sql, now - backend.settings().live_window);
  });
}

}  // namespace gfxdepot::server
