#include "tests/fleet/made_up_fleet.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "base/digest.h"
#include "base/message.h"
#include "base/release.h"
#include "gpu/identify.h"
#include "policy/resolve.h"
#include "proto/admin.pb.h"
#include "proto/channels.pb.h"
#include "proto/hosts.pb.h"

namespace gfxdepot::tests {
namespace {

void AddResults(const v1::Choice& choice, const std::string& failure,
                v1::HostReport& report) {
  for (int i = 0; i < choice.devices_size(); ++i) {
    if (choice.devices(i).fit() == v1::FIT_NONE) continue;
    v1::ValidationResult& result = *report.add_results();
    result.set_outcome(failure.empty() ? v1::OUTCOME_PASSED
                                       : v1::OUTCOME_WRONG_RESULT);
    result.set_processor(choice.devices(i).processor());
    result.set_pci_address(report.devices(i).pci_address());
    result.set_artifact_id(choice.artifact_id());
    result.set_library(choice.name());
    result.set_version(choice.version());
    result.set_evidence(failure);
    *result.mutable_create_time() = ToTimestamp(absl::Now());
    v1::Check& check = *result.add_checks();
    check.set_name("fp32");
    check.set_outcome(result.outcome());
  }
}

void Install(const v1::Choice& choice, v1::HostReport& report) {
  auto& all = *report.mutable_installations();
  const auto old =
      std::ranges::find(all, choice.name(), &v1::Installation::name);
  v1::Installation& installed = old == all.end() ? *all.Add() : *old;
  installed.set_name(choice.name());
  installed.set_artifact_id(choice.artifact_id());
  installed.set_version(choice.version());
  installed.set_proven(true);
}

struct HostKind {
  std::string prefix;
  int count;
  std::vector<std::string> gpus;
  std::string site;
};

std::vector<HostKind> HostKinds() {
  return {
      {"train", 64, std::vector<std::string>(8, "AMD Instinct MI300X"), "fra"},
      {"hpc", 72, std::vector<std::string>(4, "AMD Instinct MI210"), "ams"},
      {"legacy", 18, {"AMD Instinct MI50"}, "ams"},
      {"render", 56, {"AMD Radeon PRO W7900"}, "fra"},
      {"desk", 38, {"AMD Radeon RX 6700 XT"}, "office"},
      {"lab", 27, {"AMD Radeon RX 6600"}, "office"},
      {"laptop", 19, {"AMD Radeon 780M"}, "remote"},
      {"new", 6, {"AMD Radeon RX 9070 XT"}, "office"}};
}

}  // namespace

client::ConnectionOptions AsAdmin(const TestServer& server) {
  return {.addresses = {Address::Parse(server.address()).value()},
          .token = std::string(absl::StripAsciiWhitespace(
              ReadFile(server.admin_token_file()).value()))};
}

v1::HostReport MadeUpReport(const std::vector<std::string>& gpus) {
  v1::DeviceList list;
  for (const std::string& gpu : gpus) {
    list.MergeFrom(gpu::IdentifyName(gpu, gpu::Tables::Builtin()));
    list.mutable_devices()->rbegin()->set_pci_address(
        absl::StrFormat("0000:%02x:00.0", 3 * list.devices_size()));
  }
  v1::HostReport report;
  *report.mutable_devices() = list.devices();
  v1::Profile& profile = *report.mutable_profile() = policy::ProfileOf(list);
  profile.set_os("linux");
  profile.set_cpu("x86_64");
  profile.add_hip_versions("6.4.43484");
  report.set_channel("stable");
  report.set_agent_version(ReleaseVersion());
  return report;
}

void AddTrial(const v1::Choice& choice, const std::string& failure,
              v1::HostReport& report) {
  AddResults(choice, failure, report);
  if (failure.empty()) Install(choice, report);
}

MadeUpFleet::MadeUpFleet(const TestServer& server)
    : server_(server), admin_(AsAdmin(server)) {}

template <typename Response>
Response MadeUpFleet::Call(const google::protobuf::Message& request,
                           const client::CallOptions& options) {
  const auto response = admin_.Call<Response>(request, options);
  EXPECT_TRUE(response.ok()) << response.status();
  return response.value_or(Response());
}

std::string MadeUpFleet::Token(const std::string& name, v1::Role role) {
  v1::CreateTokenRequest request;
  request.mutable_token()->set_name(name);
  request.mutable_token()->set_role(role);
  return Call<v1::CreateTokenResponse>(request).secret();
}

void MadeUpFleet::Upload(const fixtures::Library& library,
                         const std::string& channel) {
  const TempFolder folder = TempFolder::Create().value();
  ASSERT_TRUE(fixtures::WriteLibrary(folder.path(), library).ok());
  EXPECT_THAT(server_.Run({"upload", folder.path(), "--name", library.name,
                           "--version", library.version, "--channel", channel}),
              ExitsWith(0));
}

void MadeUpFleet::Block(const std::string& artifact,
                        const std::string& processor,
                        const std::string& reason) {
  v1::SetBlockRequest request;
  request.set_artifact(artifact);
  request.mutable_block()->set_processor(processor);
  request.mutable_block()->set_reason(reason);
  request.mutable_options()->set_force(true);
  Call<v1::ChangeResponse>(request);
}

void MadeUpFleet::OpenToPublic(const std::string& channel) {
  v1::UpdateChannelRequest request;
  request.mutable_channel()->set_name(channel);
  request.mutable_channel()->set_public_downloads(true);
  request.mutable_update_mask()->add_paths("public_downloads");
  Call<v1::Channel>(request);
}

void MadeUpFleet::SetSoak(const std::string& time) {
  EXPECT_THAT(server_.Run({"channel", "set", "stable", "--soak", time}),
              ExitsWith(0));
}

MadeUpFleet::Host MadeUpFleet::Enrol(const std::string& name,
                                     const std::vector<std::string>& gpus) {
  v1::EnrollRequest request;
  request.set_name(name);
  request.set_secret_digest(Digest::Of(name).bytes());
  Call<v1::EnrollResponse>(request);

  return {name, MadeUpReport(gpus)};
}

v1::Offer MadeUpFleet::CheckIn(const Host& host) {
  v1::CheckInRequest request;
  *request.mutable_report() = host.report;
  return Call<v1::CheckInResponse>(request, {.token = host.name}).offer();
}

void MadeUpFleet::Sync(Host& host, const std::string& failure) {
  v1::HostReport& report = host.report;
  const v1::Resolution resolution =
      policy::Resolve(report.profile(), CheckIn(host), {}).value();
  for (const v1::Choice& choice : resolution.choices()) {
    if (choice.artifact_id().empty() ||
        std::ranges::count(report.installations(), choice.artifact_id(),
                           &v1::Installation::artifact_id) > 0) {
      continue;
    }
    AddTrial(choice, failure, report);
  }
  CheckIn(host);
}

void MadeUpFleet::Break(Host& host) {
  for (v1::Installation& installed : *host.report.mutable_installations()) {
    installed.clear_proven();
  }
  for (v1::ValidationResult& result : *host.report.mutable_results()) {
    result.set_outcome(v1::OUTCOME_NO_PERMISSION);
    result.set_evidence("/dev/kfd: Permission denied");
    result.clear_checks();
  }
  CheckIn(host);
}

void MadeUpFleet::Populate() {
  fixtures::Library blas = {.name = "rocblas",
                            .version = "6.3.3",
                            .targets = {"gfx906", "gfx90a", "gfx942", "gfx1030",
                                        "gfx1031", "gfx1100", "gfx1102"},
                            .tensile_pack = true};
  Upload(blas);
  Upload({.name = "hipblaslt",
          .version = "6.4.1",
          .targets = {"gfx90a", "gfx942", "gfx1100", "gfx1201"}});
  Upload({.name = "rocrand",
          .version = "6.4.1",
          .targets = {"gfx906", "gfx90a", "gfx942", "gfx10-3-generic",
                      "gfx11-generic", "gfx1201"},
          .code_object_version = 6});
  Upload({.name = "rocrand", .version = "7.0.0", .hip_major = 7}, "nightly");

  std::vector<Host> hosts;
  for (const HostKind& kind : HostKinds()) {
    for (int i = 1; i <= kind.count; ++i) {
      Host host = Enrol(absl::StrFormat("%s-%02d", kind.prefix, i), kind.gpus);
      (*host.report.mutable_labels())["site"] = kind.site;
      host.report.add_names("rocblas");
      host.report.add_names("rocrand");
      if (kind.site == "fra" || kind.prefix == "hpc" || kind.prefix == "new") {
        host.report.add_names("hipblaslt");
      }
      Sync(host);
      if (host.name == "render-07") {
        Break(host);
      } else {
        hosts.push_back(std::move(host));
      }
    }
  }
  blas.version = "6.4.1";
  blas.targets.erase(blas.targets.begin());
  Upload(blas);
  for (size_t i = 0; i < hosts.size(); ++i) {
    Host& host = hosts[i];
    if (host.name.starts_with("hpc") && i % 3 == 0) continue;
    Sync(host, host.name.starts_with("desk")
                   ? "sgemm NT: element 17 is 0, where the CPU has 41.5"
                   : "");
  }
}

}  // namespace gfxdepot::tests
