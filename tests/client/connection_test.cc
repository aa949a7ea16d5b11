// Finding the server, getting in, and being a host.

#include <future>

#include "absl/strings/str_cat.h"
#include "client/depot.h"
#include "client/server_settings.h"
#include "proto/admin.pb.h"
#include "proto/failure.pb.h"
#include "proto/hosts.pb.h"
#include "tests/client/fixture.h"
#include "tests/client/relay.h"

namespace gfxdepot::tests {
namespace {

using ::absl::StatusCode;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::SizeIs;

TEST(Address, TakesHostsAndPortsAndNothingElse) {
  for (const auto& [text, canonical, loopback] :
       {std::tuple("Depot.Example", "depot.example:7420", false),
        {"127.0.0.1.example:1", "127.0.0.1.example:1", false},
        {"127.9.0.1:80", "127.9.0.1:80", true},
        {"localhost", "localhost:7420", true},
        {"[::1]:9", "[::1]:9", true}}) {
    ASSERT_OK_AND_ASSIGN(const auto address, Address::Parse(text));
    EXPECT_EQ(address.text(), canonical);
    EXPECT_EQ(address.loopback(), loopback) << text;
  }
  for (const char* text : {"", "a:", "a:0", "a:65536", "a:99999999999", "::1",
                           "https://a:1", "unix:/a", "a b"}) {
    EXPECT_THAT(Address::Parse(text), StatusIs(StatusCode::kInvalidArgument))
        << text;
  }
}

using Reaching = ServerTest;

TEST_F(Reaching, TheDataFoldersTokenGoesOnlyToItsOwnServer) {
  const auto options_for = [&](const std::vector<std::string>& servers) {
    client::ServerSettings settings;
    settings.servers = servers;
    return settings.Load(server().data()).value();
  };
  client::Connection flagless(options_for({}));
  EXPECT_OK(flagless.Call<v1::ListTokensResponse>(v1::ListTokensRequest()));
  EXPECT_NE(options_for({server().address()}).token, "");
  EXPECT_EQ(options_for({"depot.invalid"}).token, "");
  EXPECT_EQ(options_for({server().address(), "depot.invalid"}).token, "");
}

TEST_F(Reaching, SkipsAddressesThatAreDownOrSilent) {
  ASSERT_OK_AND_ASSIGN(const auto silent, Relay::Start(server().address()));
  silent->HoldAfter(0);
  ASSERT_OK_AND_ASSIGN(TestServer down, TestServer::Start());
  down.Kill();
  const std::string both = down.address() + "," + silent->address();
  const auto failure = Ask<v1::Failure>(
      {"coverage", "--stall-timeout", "1s", "--server", both}, 5);
  EXPECT_EQ(failure.reason(), "UNREACHABLE");
  EXPECT_THAT(failure.message(),
              HasSubstr(down.address() + ": nothing listens"));
  EXPECT_THAT(failure.message(), HasSubstr(silent->address()));
  EXPECT_THAT(Run({"coverage", "--stall-timeout", "3s", "--server",
                   both + ", " + server().address()}),
              ExitsWith(0));
}

TEST_F(Reaching, SaysWhenThePortIsTheDashboards) {
  const std::string& url = server().http_url();
  EXPECT_THAT(Run({"coverage", "--server", url}), ExitsWith(2, "HOST:PORT"));
  EXPECT_THAT(Run({"coverage", "--server", url.substr(url.rfind('/') + 1)}),
              ExitsWith(5, "gRPC port"));
}

TEST_F(Reaching, UsesNoProxyOnLoopback) {
  ASSERT_OK_AND_ASSIGN(const auto proxy, Relay::Start(server().address()));
  EXPECT_THAT(
      server().Run({"coverage"}, {{"grpc_proxy", "http://" + proxy->address()},
                                  {"no_grpc_proxy", ""}}),
      ExitsWith(0));
  EXPECT_EQ(proxy->bytes(), 0);
}

TEST_F(Reaching, ReadsAConfigFileAndATokenAsEditorsSaveThem) {
  ASSERT_OK_AND_ASSIGN(std::string token,
                       ReadFile(server().admin_token_file()));
  token.pop_back();
  for (const char* end : {"\r\n", "\r"}) {
    const std::string token_file =
        Write("token", absl::StrCat("\xef\xbb\xbf", token, " ", end, end));
    const std::string config = Write(
        "conf", absl::StrCat("\xef\xbb\xbfServer =\xc2\xa0", server().address(),
                             end, end, "token_file = ", token_file, end));
    EXPECT_THAT(RunGfxdepot({"audit", "--config", config},
                            {{"GFXDEPOT_SERVER", std::nullopt}}),
                ExitsWith(0));
  }
}

TEST_F(Reaching, ExitsWithSixWithoutTheRightToken) {
  const auto reason = [&](const std::string& file) {
    return Ask<v1::Failure>({"audit", "--token-file", file}, 6).reason();
  };
  EXPECT_EQ(reason(NewToken("viewer", "reader")), "WRONG_ROLE");
  EXPECT_EQ(reason(Write("other", "gfxd_1234")), "TOKEN_UNKNOWN");
  EXPECT_EQ(reason(Write("empty", "")), "BAD_TOKEN_FILE");
  EXPECT_EQ(reason(At("absent")), "BAD_TOKEN_FILE");
  const ProcessResult two_lines =
      Run({"audit", "--token-file", Write("lines", "s3cret\nx-more: 1")});
  EXPECT_THAT(two_lines, ExitsWith(6));
  EXPECT_THAT(two_lines.errors, Not(HasSubstr("s3cret")));
}

TEST_F(Reaching, RefusesWordsThatAreNotUtf8) {
  EXPECT_THAT(Run({"block", "a", "--arch", "gfx1030", "--reason", "caf\xe9"}),
              ExitsWith(2, "the reason \"caf?\" is not UTF-8"));
  EXPECT_THAT(Run({"host", "list", "--label", "a=\xff"}),
              ExitsWith(2, "UTF-8"));
}

TEST(Usage, AnEmptyValueIsNotTakenForNone) {
  for (const char* flag : {"--expect-targets", "--version", "--sign-key"}) {
    EXPECT_THAT(RunGfxdepot({"upload", "build", flag, ""}),
                ExitsWith(2, absl::StrCat(flag, " is empty")));
  }
  EXPECT_THAT(RunGfxdepot({"sync", "--into", ""}),
              ExitsWith(2, "--into is empty"));
}

TEST(Usage, AMistypedCommandIsNamed) {
  EXPECT_THAT(RunGfxdepot({"uplaod", "build"}),
              ExitsWith(2, "\"uplaod\" is not a command"));
}

TEST_F(Reaching, AnArchiveInPlaceOfANameLeadsToFrom) {
  const std::string archive = Write("Pack.7z", "7z");
  EXPECT_THAT(Run({"sync", archive}), ExitsWith(2, "put --from before"));
  EXPECT_THAT(Run({"resolve", archive}), ExitsWith(2, "put --from before"));
  EXPECT_THAT(Run({"fetch", archive, "--output", archive + ".zip"}),
              ExitsWith(2, "put --from before"));
}

TEST_F(Reaching, WaitsOutARateLimit) {
  StartServer({"--rate-limit", "5"});
  client::Connection connection(Connecting(server().admin_token_file()));
  const auto call = [&] {
    return connection.Call<v1::GpuRules>(v1::GetRulesRequest());
  };
  for (int i = 0; i < 16; ++i) ASSERT_OK(call());
}

TEST_F(Reaching, AChangeWhoseAnswerIsLostIsNotMadeAgain) {
  ASSERT_OK_AND_ASSIGN(const auto relay, Relay::Start(server().address()));
  client::ConnectionOptions options = Connecting(server().admin_token_file());
  options.addresses = {Address::Parse(relay->address()).value()};
  client::Connection connection(options);
  ASSERT_OK(connection.Call<v1::GpuRules>(v1::GetRulesRequest()));

  v1::RevokeTokenRequest request;
  request.set_name(std::string(kMegabyte, 'x'));
  relay->HoldAfter(kMegabyte / 2);
  auto revoked = std::async(std::launch::async, [&] {
    return connection.Call<v1::Token>(request,
                                      {.repeat = client::Repeat::kIfUnsent});
  });
  ASSERT_TRUE(relay->AwaitHold());
  relay->Cut();
  EXPECT_THAT(revoked.get(),
              StatusIs(StatusCode::kUnavailable, HasSubstr("may or may not")));
}

class AsHost : public ServerTest {
 protected:
  std::unique_ptr<client::Depot> Open(const std::string& token_file,
                                      const std::string& credential,
                                      const std::string& name) {
    auto depot = client::OpenServerDepot(Connecting(token_file));
    depot->ActAsHost({At(credential), name});
    return depot;
  }

  absl::StatusOr<v1::Offer> CheckIn(client::Depot& depot,
                                    absl::Duration wait = {}) {
    return depot.CheckIn(ReportFor("gfx1030"), wait);
  }

  int HostCount() {
    return Ask<v1::ListHostsResponse>({"host", "list"}).hosts_size();
  }
};

TEST_F(AsHost, NeedsTheJoinTokenOnlyOnce) {
  const std::string id = Publish();
  ASSERT_OK(CheckIn(*Open(NewToken("join", "host"), "a", "a")));
  EXPECT_EQ(std::filesystem::status(At("a")).permissions(),
            std::filesystem::perms(0600));
  const auto later = Open("", "a", "a");
  EXPECT_OK(later->GetManifest(Digest::FromHex(id).value()));
  EXPECT_OK(CheckIn(*later));
}

TEST_F(AsHost, CannotTakeAnothersNameButMayShareTheMachines) {
  const std::string join = NewToken("join", "host");
  ASSERT_OK(CheckIn(*Open(join, "a", "a")));
  EXPECT_THAT(CheckIn(*Open(join, "b", "a")),
              StatusIs(StatusCode::kPermissionDenied));
  ASSERT_OK(CheckIn(*Open(join, "c", "")));
  ASSERT_OK(CheckIn(*Open(join, "d", "")));
  EXPECT_EQ(HostCount(), 3);
}

TEST_F(AsHost, EnrolsWithANewSecretOnceForgotten) {
  const auto depot = Open(NewToken("join", "host"), "a", "a");
  ASSERT_OK(CheckIn(*depot));
  ASSERT_OK_AND_ASSIGN(const std::string old_secret, ReadFile(At("a")));
  ASSERT_THAT(Run({"host", "forget", "a"}), ExitsWith(0));
  EXPECT_EQ(HostCount(), 0);

  EXPECT_THAT(CheckIn(*Open("", "a", "a")),
              StatusIs(StatusCode::kUnauthenticated));
  EXPECT_THAT(ReadFile(At("a")), IsOkAndHolds(old_secret));
  ASSERT_OK(CheckIn(*depot));
  EXPECT_EQ(HostCount(), 1);
  EXPECT_THAT(ReadFile(At("a")), IsOkAndHolds(Not(old_secret)));
}

TEST_F(AsHost, RepeatsNeitherItsReportNorItsOffer) {
  Publish();
  ASSERT_OK_AND_ASSIGN(const auto relay, Relay::Start(server().address()));
  client::ConnectionOptions options = Connecting(server().admin_token_file());
  options.addresses = {Address::Parse(relay->address()).value()};
  const auto depot = client::OpenServerDepot(options);
  depot->ActAsHost({At("a"), "a"});
  v1::HostReport report = ReportFor("gfx1030");
  report.mutable_devices(0)->add_notes(std::string(50'000, 'x'));
  ASSERT_OK(depot->CheckIn(report, {}));

  const uint64_t before = relay->bytes();
  ASSERT_OK_AND_ASSIGN(v1::Offer offer, depot->CheckIn(report, {}));
  EXPECT_LT(relay->bytes() - before, 2000);
  EXPECT_THAT(offer.candidates(), SizeIs(1));

  ASSERT_OK(server().Restart());
  ASSERT_OK_AND_ASSIGN(offer, depot->CheckIn(report, {}));
  EXPECT_THAT(offer.candidates(), SizeIs(1));
}

// Cuts each call that asks to wait for longer than it allows, as nginx does.
class ImpatientProxy : public client::Link {
 public:
  ImpatientProxy(std::shared_ptr<const Link> link, std::vector<int>& waits)
      : link_(std::move(link)), waits_(waits) {}

  Outcome Try(const client::Exchange& exchange, const std::string& token,
              absl::Duration patience,
              const std::stop_token& stop) const override {
    const auto* request =
        dynamic_cast<const v1::CheckInRequest*>(exchange.requests[0]);
    const int wait = request == nullptr ? 0 : request->wait_seconds();
    if (wait > 0) waits_.push_back(wait);
    // The second wait is the last that the test needs to see.
    if (waits_.size() == 2) return {absl::CancelledError("seen")};
    return link_->Try(exchange, token, wait > 0 ? absl::Seconds(2) : patience,
                      stop);
  }

 private:
  const std::shared_ptr<const Link> link_;
  std::vector<int>& waits_;
};

TEST_F(AsHost, AsksAgainAndWaitsLessWhenAProxyCutsItsWait) {
  std::vector<int> waits;
  client::ConnectionOptions options = Connecting(server().admin_token_file());
  options.open_link = [&](const Address& address,
                          const client::LinkOptions& link) {
    return std::make_shared<ImpatientProxy>(client::OpenLink(address, link),
                                            waits);
  };
  const auto depot = client::OpenServerDepot(options);
  depot->ActAsHost({At("a"), "a"});
  ASSERT_OK(CheckIn(*depot));
  EXPECT_OK(CheckIn(*depot, absl::Minutes(5)));
  CheckIn(*depot, absl::Minutes(5)).IgnoreError();
  EXPECT_THAT(waits, ::testing::ElementsAre(300, ::testing::Lt(300)));
}

TEST_F(AsHost, WaitsForAnotherOfferOrToBeCancelled) {
  const auto depot = Join("a", ReportFor("gfx1030"));
  const auto wait = [&] { return CheckIn(*depot, absl::Minutes(10)); };
  auto woken = std::async(std::launch::async, wait);
  Publish();
  ASSERT_OK_AND_ASSIGN(const v1::Offer offer, woken.get());
  EXPECT_THAT(offer.candidates(), SizeIs(1));

  auto cancelled = std::async(std::launch::async, wait);
  EXPECT_EQ(HostCount(), 1);
  depot->Cancel();
  EXPECT_THAT(cancelled.get(), StatusIs(StatusCode::kCancelled));
}

}  // namespace
}  // namespace gfxdepot::tests
