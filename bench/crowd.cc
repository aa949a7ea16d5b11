#include "bench/crowd.h"

#include <array>

#include "absl/strings/str_cat.h"
#include "base/digest.h"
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

Crowd::Crowd(const tests::TestServer& server)
    : port_(Address::Parse(server.address())->port()),
      admin_token_(tests::AsAdmin(server).token),
      secret_prefix_(RandomHex(32)),
      load_(port_, kConnections) {}

absl::StatusOr<double> Crowd::GrowTo(int64_t size,
                                     const v1::ArtifactSummary& proven) {
  const int64_t first = std::ssize(check_ins_);
  check_ins_.resize(size);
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
    v1::CheckInRequest request;
    *request.mutable_report() = reports[(first + i) % kProfiles];
    (*request.mutable_report()->mutable_labels())["rack"] =
        absl::StrCat((first + i) / 40);
    LoadCall call = Unchanged(first + i);
    call.request = request.SerializeAsString();
    return call;
  };
  const auto keep = [&](int64_t i, const std::string& reply) {
    v1::CheckInResponse response;
    response.ParseFromString(reply);
    check_ins_[first + i].set_receipt(response.receipt());
    check_ins_[first + i].set_offer_etag(response.offer_etag());
  };
  ASSIGN_OR_RETURN(const double enrolling,
                   load_.Run(size - first, kAtOnce, enrol));
  ASSIGN_OR_RETURN(const double reporting,
                   load_.Run(size - first, kAtOnce, report, keep));
  return enrolling + reporting;
}

LoadCall Crowd::Unchanged(int64_t host, uint32_t wait_seconds) const {
  v1::CheckInRequest request = check_ins_[host];
  request.set_wait_seconds(wait_seconds);
  return {kCheckIn, absl::StrCat(secret_prefix_, host),
          request.SerializeAsString()};
}

}  // namespace gfxdepot::bench
