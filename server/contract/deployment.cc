#include "server/contract/deployment.h"

#include "absl/strings/str_join.h"
#include "base/message.h"
#include "base/status.h"
#include "db/counters.h"
#include "db/schema.h"
#include "server/access/access_handlers.h"
#include "server/access/identity.h"
#include "server/backend/change.h"
#include "server/fleet/check_in.h"
#include "server/fleet/fleet_handlers.h"
#include "server/fleet/reports.h"
#include "server/fleet/rollout_keeper.h"
#include "store/open.h"
#include "testing/text_proto.h"

namespace gfxdepot::server {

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
    policy::AddArtifact(edit.listing, summary).sequence = sequence;
    edit.deed.action = "upload";
    return Publish(edit, summary->id(), channel, /*skip_rollout=*/false);
  }));
  return summary->id();
}

TestHost Deployment::NewHost(const std::string& name,
                             const std::string& processor,
                             const std::string& label) {
  TestHost host;
  host.name = name;
  EXPECT_OK(Enrol(host, Admin()));
  v1::Profile& profile = *host.report.mutable_profile();
  profile.set_os("linux");
  profile.add_hip_versions("6.4");
  profile.add_devices()->set_target(processor);
  profile.mutable_devices(0)->set_node(1);
  if (!label.empty()) (*host.report.mutable_labels())["group"] = label;
  Leave(host);
  return host;
}

absl::StatusOr<v1::EnrollResponse> Deployment::Enrol(
    TestHost& host, const Call& call, v1::EnrollRequest request) {
  host.credentials.secret = Digest::Of(RandomHex(16));
  request.set_name(host.name);
  request.set_secret_digest(host.credentials.secret->bytes());
  return Enroll(call, request);
}

absl::Status Deployment::CheckIn(TestHost& host, v1::CheckInRequest request) {
  ASSIGN_OR_RETURN(const Call call,
                   Authorize(*backend_, host.credentials, Access::kCheckIn));
  *request.mutable_report() = host.report;
  request.set_offer_etag(host.last.offer_etag());
  ASSIGN_OR_RETURN(host.last, server::CheckIn(call, request));
  if (host.last.has_offer()) host.offer = host.last.offer();
  return absl::OkStatus();
}

void Deployment::Leave(TestHost& host) {
  EXPECT_OK(CheckIn(host, Text("round_ended: true")));
}

std::string Deployment::Wanted(TestHost& host) {
  EXPECT_OK(CheckIn(host));
  return host.Choice().version();
}

void Deployment::Sync(TestHost& host, v1::Outcome outcome,
                      v1::Subject subject) {
  ASSERT_NE(Wanted(host), "");
  host.KeepToBlocks();
  host.Try(host.Choice(), outcome, now_, subject);
  Leave(host);
}

void Deployment::Pass(absl::Duration time) {
  now_ += time;
  EXPECT_OK(RecordLiveness(*backend_));
  EXPECT_OK(RolloutKeeper(*backend_).Tend());
}

std::string Deployment::HostNames(const std::string& filters) {
  const auto hosts = ListHosts(Admin(), Text(filters)).value();
  return absl::StrJoin(hosts.hosts(), " ", [](auto* out, const auto& host) {
    out->append(host.name());
  });
}

}  // namespace gfxdepot::server
