#include "bench/made_up_fleet.h"

#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/digest.h"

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

v1::HostReport ReportOf(int64_t host, const v1::ArtifactSummary& proven) {
  v1::HostReport report;
  (*report.mutable_labels())["rack"] = absl::StrCat(host / 40);
  const auto choose = [&host](const auto& options) {
    return options[std::exchange(host, host / options.size()) % options.size()];
  };
  const std::string processor = choose(kProcessors);
  v1::Profile& profile = *report.mutable_profile();
  profile.set_os("linux");
  profile.add_hip_versions(choose(kHipVersions));
  profile.set_glibc(choose(kGlibcVersions));
  for (int node = 1, last = choose(kDeviceCounts); node <= last; ++node) {
    v1::Profile::Gpu& gpu = *profile.add_devices();
    gpu.set_target(processor);
    gpu.set_node(node);
    report.add_devices()->set_processor(processor);
    v1::ValidationResult& result = *report.add_results();
    result.set_outcome(v1::OUTCOME_PASSED);
    result.set_processor(processor);
    result.set_pci_address(absl::StrFormat("0000:%02x:00.0", node));
    result.set_artifact_id(proven.id());
    result.set_library(proven.name());
  }
  v1::Installation& installed = *report.add_installations();
  installed.set_name(proven.name());
  installed.set_artifact_id(proven.id());
  installed.set_version(proven.version());
  installed.set_proven(true);
  return report;
}

}  // namespace

MadeUpFleet::MadeUpFleet(const tests::TestServer& server)
    : port_(Address::Parse(server.address())->port()),
      admin_token_(absl::StripAsciiWhitespace(
          ReadFile(server.admin_token_file()).value())),
      secret_prefix_(RandomHex(32)),
      load_(port_, kConnections) {}

client::ConnectionOptions MadeUpFleet::AsAdmin() const {
  return {{Address("127.0.0.1", port_)}, admin_token_};
}

absl::StatusOr<double> MadeUpFleet::GrowTo(int64_t size,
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
  const auto report = [&](int64_t i) {
    v1::CheckInRequest request;
    *request.mutable_report() = ReportOf(first + i, proven);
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

LoadCall MadeUpFleet::Unchanged(int64_t host, uint32_t wait_seconds) const {
  v1::CheckInRequest request = check_ins_[host];
  request.set_wait_seconds(wait_seconds);
  return {kCheckIn, absl::StrCat(secret_prefix_, host),
          request.SerializeAsString()};
}

}  // namespace gfxdepot::bench
