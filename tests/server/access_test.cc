#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/digest.h"
#include "proto/admin.pb.h"
#include "proto/channels.pb.h"
#include "proto/coverage.pb.h"
#include "proto/hosts.pb.h"
#include "proto/pieces.pb.h"
#include "re2/re2.h"
#include "testing/text_proto.h"
#include "tests/harness/test_server.h"
#include "tests/server/builds.h"
#include "tests/server/raw_call.h"

namespace gfxdepot::tests {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr char kAdmin[] = "admin";
constexpr char kPublishers[] = "admin publisher";
constexpr char kReaders[] = "admin publisher reader";
constexpr char kAnyToken[] = "admin publisher reader join host";
// Also a caller with no token, for what a public channel offers.
constexpr char kVisitors[] = "admin publisher reader join host visitor";

// Who may call what. A new RPC fails the test until it has a line here.
const std::map<std::string, std::string> kRules = {
    {"Admin/CheckStore", kAdmin},
    {"Admin/CollectGarbage", kAdmin},
    {"Admin/CreateToken", kAdmin},
    {"Admin/ExpireToken", kAdmin},
    {"Admin/GetRules", kAnyToken},
    {"Admin/ListAuditEvents", kAdmin},
    {"Admin/ListTokens", kAdmin},
    {"Admin/RevokeToken", kAdmin},
    {"Admin/UpdateRules", kAdmin},
    {"Artifacts/CommitArtifact", kPublishers},
    {"Artifacts/DeleteArtifact", kAdmin},
    {"Artifacts/DiffArtifacts", kReaders},
    {"Artifacts/EndUpload", kPublishers},
    {"Artifacts/GetArtifact", kReaders},
    {"Artifacts/GetManifest", kVisitors},
    {"Artifacts/ListArtifacts", kReaders},
    {"Artifacts/StartUpload", kPublishers},
    {"Channels/GetOffer", kVisitors},
    {"Channels/ListChannels", kReaders},
    {"Channels/ListPins", kReaders},
    {"Channels/ListRollouts", kReaders},
    {"Channels/Promote", kPublishers},
    {"Channels/Resolve", kAnyToken},
    {"Channels/SetBlock", kPublishers},
    {"Channels/SetPin", kAdmin},
    {"Channels/SteerRollout", kPublishers},
    {"Channels/UpdateChannel", kAdmin},
    {"Channels/Withdraw", kPublishers},
    {"Coverage/GetBuildTargets", kReaders},
    {"Coverage/GetCoverage", kReaders},
    {"Hosts/CheckIn", "host"},
    {"Hosts/Enroll", "admin join"},
    {"Hosts/EnrollRoot", "host"},
    {"Hosts/ForgetHost", kAdmin},
    {"Hosts/GetHost", kReaders},
    {"Hosts/ListHosts", kReaders},
    {"Pieces/FindMissingPieces", kPublishers},
    {"Pieces/GetPieces", kVisitors},
    {"Pieces/PutPart", kPublishers},
    {"Pieces/PutPieces", kPublishers},
};

class Access : public ::testing::Test {
 protected:
  absl::StatusOr<std::string> Call(const std::string& method,
                                   const std::string& request,
                                   const std::string& token) {
    return RawCall(server_.address(), "/gfxdepot.v1." + method, request, token);
  }

  std::string NewToken(const std::string& fields) {
    const v1::CreateTokenRequest request = Text("token {" + fields + "}");
    v1::CreateTokenResponse response;
    response.ParseFromString(
        Call("Admin/CreateToken", request.SerializeAsString(), admin_).value());
    return response.secret();
  }

  std::string NewHost(const std::string& name) {
    std::string secret = RandomHex(32);
    v1::EnrollRequest request;
    request.set_name(name);
    request.set_secret_digest(Digest::Of(secret).bytes());
    EXPECT_OK(Call("Hosts/Enroll", request.SerializeAsString(), admin_));
    return secret;
  }

  // Every method of every service that the server's reflection lists.
  std::set<std::string> ServedMethods() {
    const std::array files = {v1::GetRulesRequest::descriptor()->file(),
                              v1::ChangeOptions::descriptor()->file(),
                              v1::PromoteRequest::descriptor()->file(),
                              v1::GetCoverageRequest::descriptor()->file(),
                              v1::EnrollRequest::descriptor()->file(),
                              v1::Piece::descriptor()->file()};
    const std::string listed =
        RawCall(
            server_.address(),
            "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
            "\x3a\x01*")  // list_services: "*"
            .value();
    std::set<std::string> methods;
    re2::StringPiece rest(listed);
    const RE2 pattern(R"((gfxdepot\.[\w.]+))", RE2::Latin1);
    for (std::string name; RE2::FindAndConsume(&rest, pattern, &name);) {
      const auto* service = files[0]->pool()->FindServiceByName(name);
      if (service == nullptr) methods.insert(name);
      for (int i = 0; service != nullptr && i < service->method_count(); ++i) {
        methods.insert(service->name() + "/" + service->method(i)->name());
      }
    }
    return methods;
  }

  TestServer server_ = TestServer::Start().value();
  const std::string admin_{
      absl::StripAsciiWhitespace(ReadFile(server_.admin_token_file()).value())};
};

TEST_F(Access, EveryRpcKeepsItsRuleForEveryRole) {
  const std::map<std::string, std::string> callers = {
      {"admin", admin_},
      {"publisher", NewToken("name: 'p' role: ROLE_PUBLISHER")},
      {"reader", NewToken("name: 'r' role: ROLE_READER")},
      {"join", NewToken("name: 'j' role: ROLE_HOST")},
      {"host", NewHost("h")}};
  const std::set<std::string> methods = ServedMethods();
  EXPECT_EQ(methods.size(), kRules.size());
  for (const std::string& method : methods) {
    ASSERT_TRUE(kRules.contains(method)) << method << " has no rule";
    for (const auto& [role, token] : callers) {
      const absl::Status status = Call(method, "", token).status();
      EXPECT_EQ(absl::IsPermissionDenied(status),
                !absl::StrContains(kRules.at(method), role))
          << method << " as " << role << ": " << status;
      EXPECT_FALSE(absl::IsUnimplemented(status) || absl::IsInternal(status) ||
                   absl::IsUnauthenticated(status) ||
                   absl::IsUnavailable(status))
          << method << " as " << role << ": " << status;
    }
    for (const char* token : {"", "gfxd_guess"}) {
      EXPECT_THAT(Call(method, "", token),
                  StatusIs(absl::StatusCode::kUnauthenticated))
          << method;
    }
  }
}

TEST_F(Access, APublicChannelOpensOnlyItsDownloads) {
  ASSERT_THAT(server_.Run({"upload", Build("open")}), ExitsWith(0));
  ASSERT_THAT(server_.Run({"channel", "set", "stable", "--public"}),
              ExitsWith(0));
  v1::Offer offer;
  offer.ParseFromString(Call("Channels/GetOffer", "", "").value());
  ASSERT_EQ(offer.candidates_size(), 1);
  v1::GetManifestRequest manifest;
  manifest.set_artifact_id(offer.candidates(0).artifact().id());
  v1::GetPiecesRequest pieces;
  pieces.set_artifact_id(manifest.artifact_id());
  // An empty request is for the channel stable.
  std::map<std::string, std::string> requests = {
      {"Artifacts/GetManifest", manifest.SerializeAsString()},
      {"Pieces/GetPieces", pieces.SerializeAsString()}};
  for (const auto& [method, callers] : kRules) {
    EXPECT_THAT(Call(method, requests[method], ""),
                StatusIs(absl::StrContains(callers, "visitor")
                             ? absl::StatusCode::kOk
                             : absl::StatusCode::kUnauthenticated))
        << method;
    EXPECT_THAT(Call(method, requests[method], "gfxd_guess"),
                StatusIs(absl::StatusCode::kUnauthenticated))
        << method;
  }
}

TEST_F(Access, AHostReportsOnlyAsItself) {
  const v1::CheckInRequest request = Text("report { agent_version: 'first' }");
  v1::CheckInResponse response;
  response.ParseFromString(
      Call("Hosts/CheckIn", request.SerializeAsString(), NewHost("one"))
          .value());
  v1::CheckInRequest borrowed;
  borrowed.set_receipt(response.receipt());
  response.ParseFromString(
      Call("Hosts/CheckIn", borrowed.SerializeAsString(), NewHost("two"))
          .value());
  EXPECT_TRUE(response.report_needed());
  v1::ListHostsResponse hosts;
  hosts.ParseFromString(Call("Hosts/ListHosts", "", admin_).value());
  ASSERT_EQ(hosts.hosts_size(), 1);
  EXPECT_EQ(hosts.hosts(0).name(), "one");
}

TEST_F(Access, APieceThatIsNotWhatItClaimsIsRefused) {
  v1::PutPiecesRequest request;
  request.add_pieces()->set_digest(Digest::Of("real").bytes());
  request.mutable_pieces(0)->set_frame("forged");
  EXPECT_THAT(Call("Pieces/PutPieces", request.SerializeAsString(), admin_),
              StatusIs(absl::StatusCode::kDataLoss));
}

TEST_F(Access, NoSecretIsStoredOrLogged) {
  const std::string secret = NewToken("name: 'ci' role: ROLE_READER");
  Call("Admin/ListTokens", "", secret).IgnoreError();
  const ProcessResult log = server_.Stop();
  EXPECT_THAT(log, ExitsWith(0));
  EXPECT_THAT(log.errors + log.output, Not(HasSubstr("gfxd_")));
  const auto names = ListFolder(server_.data()).value();
  for (const std::string& name : names) {
    EXPECT_THAT(ReadFile(server_.data() / name).value_or(""),
                Not(HasSubstr(secret)));
  }
}

}  // namespace
}  // namespace gfxdepot::tests
