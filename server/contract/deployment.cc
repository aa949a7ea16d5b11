#include "server/contract/deployment.h"

#include "base/message.h"
#include "base/status.h"
#include "db/counters.h"
#include "db/schema.h"
#include "policy/resolve.h"
#include "server/access/access_handlers.h"
#include "server/backend/change.h"
#include "server/fleet/check_in.h"
#include "store/open.h"

namespace gfxdepot::server {
namespace {

v1::Choice ChoiceOf(const TestHost& host) {
  policy::RootFacts root = {.profile = host.report.profile(),
                            .installed = host.installed};
  for (const v1::ValidationResult& result : host.report.results()) {
    if (!policy::IsFailure(result.outcome())) continue;
    root.failures.emplace(result.artifact_id(), result.processor());
  }
  const auto tables = policy::TablesFor(
      policy::RulesFor(host.report.trust(), host.offer.rules()));
  const v1::Resolution resolution =
      policy::PlanRoot(root, policy::ShortlistOf(host.offer), *tables.value())
          .value()
          .resolution;
  return resolution.choices().empty() ? v1::Choice() : resolution.choices(0);
}

}  // namespace

Deployment::Deployment() : backend_(NewReplica()) {
  const Path file = folder_.path() / "admin.token";
  EXPECT_THAT(IssueAdminToken(*backend_, file, false), IsOkAndHolds(true));
  admin_.secret = BearerSecret("Bearer " + ReadFile(file).value());
}

std::unique_ptr<Backend> Deployment::NewReplica() {
  return std::make_unique<Backend>(
      db::OpenCatalog(catalog_).value(),
      store::OpenStore((folder_.path() / "store").string()).value(), settings_);
}

Call Deployment::Admin() {
  return Authorize(*backend_, admin_, Access::kAdmin).value();
}

std::string Deployment::Upload(const std::string& version,
                               const std::vector<std::string>& targets,
                               const std::string& channel) {
  auto summary = std::make_shared<v1::ArtifactSummary>();
  summary->set_name("rocblas");
  summary->set_version(version);
  summary->set_os("linux");
  for (const std::string& id : targets) {
    v1::TargetCode& code = *summary->add_targets();
    code.set_id(id);
    code.set_code_object_version(4);
  }
  v1::Library& library = *summary->add_libraries();
  library.set_name("rocblas");
  *library.mutable_targets() = summary->targets();
  summary->set_id(Digest::Of(StableBytes(*summary)).hex());
  EXPECT_OK(ApplyChange(Admin(), {}, [&](Edit& edit) -> absl::Status {
    ASSIGN_OR_RETURN(const int64_t sequence,
                     db::Advance(edit.sql, db::Counter::kSequence));
    edit.listing.artifacts[summary->id()] = {summary, {}, sequence};
    edit.deed.action = "upload";
    return Publish(edit, summary->id(), channel, /*skip_rollout=*/false);
  }));
  return summary->id();
}

TestHost Deployment::NewHost(const std::string& name,
                             const std::string& processor,
                             const std::string& label) {
  TestHost host;
  host.credentials.secret = Digest::Of(RandomHex(16));
  v1::EnrollRequest request;
  request.set_name(name);
  request.set_secret_digest(host.credentials.secret->bytes());
  EXPECT_OK(Enroll(Admin(), request));
  v1::Profile& profile = *host.report.mutable_profile();
  profile.set_os("linux");
  profile.add_hip_versions("6.4");
  profile.add_devices()->set_target(processor);
  profile.mutable_devices(0)->set_node(1);
  if (!label.empty()) (*host.report.mutable_labels())["group"] = label;
  EXPECT_OK(CheckIn(host));
  return host;
}

absl::Status Deployment::CheckIn(TestHost& host) {
  ASSIGN_OR_RETURN(const Call call,
                   Authorize(*backend_, host.credentials, Access::kCheckIn));
  v1::CheckInRequest request;
  *request.mutable_report() = host.report;
  request.set_offer_etag(host.last.offer_etag());
  ASSIGN_OR_RETURN(host.last, server::CheckIn(call, request));
  if (host.last.has_offer()) host.offer = host.last.offer();
  return absl::OkStatus();
}

std::string Deployment::Wanted(TestHost& host) {
  EXPECT_OK(CheckIn(host));
  return ChoiceOf(host).version();
}

void Deployment::Sync(TestHost& host, v1::Outcome outcome) {
  ASSERT_NE(Wanted(host), "");
  const v1::Choice choice = ChoiceOf(host);
  v1::ValidationResult& result = *host.report.add_results();
  result.set_artifact_id(choice.artifact_id());
  result.set_library("rocblas");
  result.set_processor(host.report.profile().devices(0).target());
  result.set_outcome(outcome);
  *result.mutable_create_time() = ToTimestamp(now_);
  if (outcome == v1::OUTCOME_PASSED) {
    const policy::Shortlist offered = policy::ShortlistOf(host.offer);
    if (auto* build = policy::FindContender(offered, choice.artifact_id())) {
      host.installed["rocblas"] = {build->artifact, {result.processor()}};
    }
    host.report.clear_installations();
    v1::Installation& installed = *host.report.add_installations();
    installed.set_name("rocblas");
    installed.set_artifact_id(choice.artifact_id());
    installed.set_version(choice.version());
    installed.set_proven(true);
  }
  EXPECT_OK(CheckIn(host));
}

}  // namespace gfxdepot::server
