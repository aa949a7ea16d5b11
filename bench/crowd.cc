#include "bench/crowd.h"

#include <array>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/digest.h"
#include "bench/measure.h"
#include "policy/resolve.h"
#include "proto/artifacts.pb.h"
#include "testing/packs/library_writer.h"
#include "tests/fleet/made_up_fleet.h"

namespace gfxdepot::bench {
namespace {

constexpr char kCheckIn[] = "/gfxdepot.v1.Hosts/CheckIn";
constexpr int kConnections = 4;
constexpr int kAtOnce = 64;

constexpr std::array kProcessors = {"gfx906",  "gfx908",  "gfx90a",  "gfx942",
                                    "gfx1030", "gfx1031", "gfx1100", "gfx1102",
                                    "gfx1103", "gfx1201"};
constexpr std::array kDeviceCounts = {1, 2, 4, 8};
constexpr std::array kHipVersions = {"6.2.41134", "6.3.42134", "6.4.43484"};
constexpr std::array kGlibcVersions = {"2.36", "2.39"};
static_assert(kProcessors.size() * kDeviceCounts.size() * kHipVersions.size() *
                  kGlibcVersions.size() ==
              kProfiles);

v1::HostReport ReportOf(int profile, const v1::ArtifactSummary& proven) {
  const auto choose = [&profile](const auto& options) {
    const int count = std::ssize(options);
    return options[std::exchange(profile, profile / count) % count];
  };
  const std::string processor = choose(kProcessors);
  const std::vector<std::string> gpus(choose(kDeviceCounts), processor);
  v1::HostReport report = tests::MadeUpReport(gpus);
  report.mutable_profile()->set_hip_versions(0, choose(kHipVersions));
  report.mutable_profile()->set_glibc(choose(kGlibcVersions));
  v1::Choice choice;
  choice.set_name(proven.name());
  choice.set_version(proven.version());
  choice.set_artifact_id(proven.id());
  for (const std::string& gpu : gpus) {
    auto& device = *choice.add_devices();
    device.set_processor(gpu);
    device.set_fit(v1::FIT_NATIVE);
  }
  tests::AddTrial(choice, /*failure=*/"", report);
  return report;
}

}  // namespace

absl::StatusOr<v1::ArtifactSummary> Upload(const tests::TestServer& server,
                                           const tests::Arguments& words) {
  tests::Arguments command = {"upload"};
  command.insert(command.end(), words.begin(), words.end());
  RETURN_IF_ERROR(
      Measure(tests::Gfxdepot(command, server.environment())).status());
  client::Connection admin(tests::AsAdmin(server));
  ASSIGN_OR_RETURN(const auto newest, admin.List<v1::ListArtifactsResponse>(
                                          v1::ListArtifactsRequest(), 1));
  return newest.artifacts(0).summary();
}

absl::StatusOr<v1::ArtifactSummary> UploadDemo(const tests::TestServer& server,
                                               const std::string& version,
                                               tests::Arguments flags) {
  ASSIGN_OR_RETURN(const TempFolder folder, TempFolder::Create());
  RETURN_IF_ERROR(fixtures::WriteLibrary(
      folder.path(), {.version = version,
                      .targets = {"gfx906", "gfx908", "gfx90a", "gfx942",
                                  "gfx1030", "gfx1100", "gfx1102"}}));
  flags.push_back(folder.path());
  return Upload(server, flags);
}

absl::Status AwaitWaiting(const tests::TestServer& server, int hosts,
                          std::future<absl::StatusOr<double>>& calls) {
  const ProcessOptions scrape = {
      .arguments = {"curl", "-s", "--noproxy", "*", "-H", "@-",
                    server.http_url() + "/metrics"},
      .input = "authorization: Bearer " + tests::AsAdmin(server).token};
  while (calls.wait_for(std::chrono::seconds(1)) != std::future_status::ready) {
    ASSIGN_OR_RETURN(const auto metrics, RunProcess(scrape, absl::Minutes(1)));
    if (absl::StrContains(
            metrics.output,
            absl::StrCat("gfxdepot_waiting_hosts ", hosts, "\n"))) {
      return absl::OkStatus();
    }
  }
  return absl::InternalError("the server did not hold all the hosts: " +
                             calls.get().status().ToString());
}

Crowd::Crowd(const tests::TestServer& server)
    : port_(Address::Parse(server.address())->port()),
      admin_token_(tests::AsAdmin(server).token),
      secret_prefix_(RandomHex(32)),
      load_(port_, kConnections) {}

absl::StatusOr<double> Crowd::GrowTo(int64_t size,
                                     const v1::ArtifactSummary& proven) {
  const int64_t first = std::ssize(hosts_);
  hosts_.resize(size);
  const auto enrol = [&](int64_t i) {
    v1::EnrollRequest request;
    request.set_name(absl::StrCat("node", first + i));
    request.set_secret_digest(Digest::Of(Unchanged(first + i).token).bytes());
    return LoadCall{"/gfxdepot.v1.Hosts/Enroll", admin_token_,
                    request.SerializeAsString()};
  };
  std::vector<v1::HostReport> reports(kProfiles);
  for (int i = 0; i < kProfiles; ++i) reports[i] = ReportOf(i, proven);
  const auto report = [&](int64_t i) {
    return Reporting(first + i, reports[(first + i) % kProfiles], 0);
  };
  const auto keep = [&](int64_t i, const std::string& reply) {
    v1::CheckInResponse response;
    response.ParseFromString(reply);
    Keep(first + i, response);
  };
  ASSIGN_OR_RETURN(const double enrolling,
                   load_.Run(size - first, kAtOnce, enrol));
  ASSIGN_OR_RETURN(const double reporting,
                   load_.Run(size - first, kAtOnce, report, keep));
  return enrolling + reporting;
}

LoadCall Crowd::Unchanged(int64_t host, uint32_t wait_seconds) const {
  v1::CheckInRequest request = hosts_[host].check_in;
  request.set_wait_seconds(wait_seconds);
  return {kCheckIn, absl::StrCat(secret_prefix_, host),
          request.SerializeAsString()};
}

std::optional<LoadCall> Crowd::Follow(int64_t host,
                                      const v1::CheckInResponse& answer,
                                      const v1::ArtifactSummary& update,
                                      uint32_t wait_seconds) {
  Keep(host, answer);
  if (!answer.has_offer() || hosts_[host].updated) return std::nullopt;
  v1::HostReport report = ReportOf(host % kProfiles, update);
  const auto chosen = policy::Resolve(report.profile(), answer.offer(), {});
  if (chosen.value().choices(0).artifact_id() != update.id()) {
    return std::nullopt;
  }
  hosts_[host].updated = true;
  return Reporting(host, std::move(report), wait_seconds);
}

LoadCall Crowd::Reporting(int64_t host, v1::HostReport report,
                          uint32_t wait_seconds) const {
  (*report.mutable_labels())["rack"] = absl::StrCat(host / 40);
  v1::CheckInRequest request = hosts_[host].check_in;
  *request.mutable_report() = std::move(report);
  request.set_wait_seconds(wait_seconds);
  request.set_round_ended(true);
  LoadCall call = Unchanged(host);
  call.request = request.SerializeAsString();
  return call;
}

void Crowd::Keep(int64_t host, const v1::CheckInResponse& answer) {
  hosts_[host].check_in.set_receipt(answer.receipt());
  hosts_[host].check_in.set_offer_etag(answer.offer_etag());
}

}  // namespace gfxdepot::bench
