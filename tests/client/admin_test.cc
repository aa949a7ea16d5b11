// The commands by which an admin reads about a fleet and steers it.

#include "absl/strings/str_cat.h"
#include "proto/admin.pb.h"
#include "proto/channels.pb.h"
#include "proto/coverage_report.pb.h"
#include "proto/hosts.pb.h"
#include "tests/client/fixture.h"

namespace gfxdepot::tests {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;

// Version 0.1 is out. The host "navi" has proven it, "navi22" can run it as a
// substitute, and "rdna4" has nothing.
class Fleet : public ServerTest {
 protected:
  void SetUp() override {
    ServerTest::SetUp();
    id_ = Publish();
    v1::HostReport navi = ReportFor("gfx1030");
    (*navi.mutable_labels())["rack"] = "1";
    v1::Installation& installed = *navi.add_installations();
    installed.set_name("rocblas");
    installed.set_version("0.1");
    installed.set_artifact_id(id_);
    installed.set_proven(true);
    v1::ValidationResult& result = *navi.add_results();
    result.set_outcome(v1::OUTCOME_PASSED);
    result.set_processor("gfx1030");
    result.set_artifact_id(id_);
    result.set_library("rocblas");
    result.set_version("0.1");
    Join("navi", navi);
    Join("navi22", ReportFor("gfx1031"));
    v1::HostReport hostile = ReportFor("gfx1201");
    hostile.mutable_devices(0)->set_name("card\x1b[2J");
    (*hostile.mutable_labels())["@sum"] = "a,b";
    Join("rdna4", hostile);
  }

  const std::string& id() const { return id_; }

  // Standard output of a command that must succeed.
  std::string Text(const Arguments& arguments) {
    const ProcessResult result = Run(arguments);
    EXPECT_THAT(result, ExitsWith(0));
    return result.output;
  }

  std::vector<std::string> Hosts(Arguments filters) {
    filters.insert(filters.begin(), {"host", "list"});
    const auto list = Ask<v1::ListHostsResponse>(filters);
    std::vector<std::string> names;
    for (const v1::Host& host : list.hosts()) names.push_back(host.name());
    return names;
  }

  // The version that the channel has for the host; empty if none.
  std::string VersionFor(const std::string& host) {
    const auto shown = Ask<v1::GetHostResponse>({"host", "show", host});
    const auto& choices = shown.resolution().choices();
    return choices.empty() ? "" : choices[0].version();
  }

 private:
  std::string id_;
};

TEST_F(Fleet, CoverageShowsEachFitAndArchsThatNobodyHas) {
  EXPECT_THAT(
      Text({"coverage", "--all"}),
      AllOf(ContainsRegex("gfx1030 +RDNA2 +1 +native 0.1 \\(1 proven\\)"),
            ContainsRegex("gfx1031 +RDNA2 +1 +substitute gfx1030"),
            ContainsRegex("gfx1201 +RDNA4 +1 +none \\(1 uncovered\\)"),
            ContainsRegex("gfx906 +[^ ]+ +- +native"),
            HasSubstr("3 live hosts in stable, 1 with a gap")));
  EXPECT_THAT(Text({"coverage"}),
              AllOf(HasSubstr("gfx1030"), Not(HasSubstr("gfx906"))));
  EXPECT_THAT(Text({"coverage", "--csv"}), HasSubstr("gfx906"));
  EXPECT_THAT(Text({"coverage", "--all", "--family", "rdna2"}),
              AllOf(HasSubstr("gfx1030"), Not(HasSubstr("gfx906"))));
  EXPECT_THAT(Text({"coverage", "--csv", "--arch", "gfx1030"}),
              AllOf(StartsWith("processor,family,library,fit,"),
                    HasSubstr(absl::StrCat("\r\ngfx1030,RDNA2,rocblas,native,"
                                           "gfx1030,0.1,",
                                           id(), ",1,0,1,0,"))));
  EXPECT_THAT(Run({"coverage", "--channel", "typo"}), ExitsWith(1, "typo"));
}

TEST_F(Fleet, GapsNameTheirHostsAndCanFailAJob) {
  EXPECT_THAT(Text({"coverage", "--gaps"}),
              AllOf(HasSubstr("No rocblas for 1 host with gfx1201"),
                    HasSubstr("  rdna4\n")));
  EXPECT_THAT(Text({"coverage", "--gaps", "--csv"}),
              HasSubstr("\r\nrdna4,rocblas,gfx1201,"));
  EXPECT_EQ(
      Ask<v1::CoverageReport>({"coverage", "--fail-on-gap"}, 3).gap_hosts(), 1);
  Text({"host", "forget", "rdna4"});
  EXPECT_THAT(Text({"coverage", "--fail-on-gap"}),
              HasSubstr("none with a gap"));
}

TEST_F(Fleet, TargetsShrinkWithSubstitutes) {
  EXPECT_EQ(Text({"targets", "--plain"}), "gfx1030;gfx1031;gfx1201\n");
  EXPECT_THAT(Text({"targets", "--strategy", "substitute"}),
              AllOf(ContainsRegex("gfx1030 +2 +gfx1030 gfx1031"),
                    HasSubstr("-DAMDGPU_TARGETS=\"gfx1030;gfx1201\"")));
  EXPECT_THAT(Run({"targets", "--channel", "nightly"}), ExitsWith(3));
}

TEST_F(Fleet, HostsAreFiltered) {
  EXPECT_THAT(Hosts({}), ElementsAre("navi", "navi22", "rdna4"));
  EXPECT_THAT(Hosts({"--limit", "2"}), ElementsAre("navi", "navi22"));
  EXPECT_THAT(Hosts({"--label", "rack=1"}), ElementsAre("navi"));
  EXPECT_THAT(Hosts({"--arch", "gfx1031"}), ElementsAre("navi22"));
  EXPECT_THAT(Hosts({"--state", "Empty"}), ElementsAre("navi22", "rdna4"));
  EXPECT_THAT(Hosts({"--seen-within", "1d"}), SizeIs(3));
  EXPECT_THAT(Hosts({"--silent-for", "1d"}), IsEmpty());
  EXPECT_THAT(Text({"host", "list"}),
              ContainsRegex("navi +proven +gfx1030 .* rocblas=0.1 .* rack=1"));
}

TEST_F(Fleet, AHostsOwnWordsStayText) {
  EXPECT_THAT(Text({"host", "show", "rdna4"}), HasSubstr("card?[2J"));
  EXPECT_THAT(Text({"host", "list", "--csv"}),
              HasSubstr(",\"'@sum=a,b\",\r\n"));
}

TEST_F(Fleet, AHostShowsItsHistory) {
  EXPECT_THAT(Text({"host", "show", "navi"}),
              ContainsRegex("rocblas 0.1 +gfx1030 +passed"));
  EXPECT_THAT(Run({"host", "show", "nobody"}), ExitsWith(1, "nobody"));
}

TEST_F(Fleet, ArtifactsAreListedShownAndCompared) {
  Publish({.release = 2, .processors = {"gfx1030"}, .hip_major = 6});
  EXPECT_THAT(Text({"artifact", "list"}),
              ContainsRegex("rocblas +0.2 .*HIP 6.*\n.*rocblas +0.1 .*HIP 5"));
  EXPECT_THAT(
      Text({"artifact", "show", id().substr(0, 8)}),
      AllOf(HasSubstr(id()), HasSubstr("by admin"), HasSubstr("gfx906")));
  EXPECT_THAT(Text({"artifact", "diff", "rocblas=0.1", "rocblas=0.2"}),
              AllOf(ContainsRegex("Targets lost .*gfx906"),
                    ContainsRegex("Now needs .*HIP 6")));
  EXPECT_THAT(Run({"artifact", "show", "rocblas"}), Not(ExitsWith(0)));
}

TEST_F(Fleet, TakingCoverageAwayNeedsForce) {
  for (Arguments change :
       {Arguments{"withdraw", "rocblas"}, Arguments{"artifact", "delete", id()},
        Arguments{"block", "rocblas", "--arch", "gfx1030", "--reason",
                  "NaN"}}) {
    const ProcessResult refused = Run(change);
    EXPECT_THAT(refused, ExitsWith(1, "give --force"));
    EXPECT_THAT(refused.output, ContainsRegex("gfx1030 +1 +loses coverage"));
    change.emplace_back("--dry-run");
    EXPECT_THAT(Text(change), HasSubstr("needs --force"));
    EXPECT_EQ(VersionFor("navi"), "0.1");
  }
  Text({"withdraw", "rocblas", "--force"});
  EXPECT_EQ(VersionFor("navi"), "");
  EXPECT_THAT(Text({"promote", "rocblas"}), HasSubstr("gains"));
  EXPECT_EQ(VersionFor("navi"), "0.1");
}

TEST_F(Fleet, AnUploadThatDropsAnArchSaysWhoIsLeftBehind) {
  EXPECT_THAT(Text({"upload", Pack({.release = 2, .processors = {"gfx906"}})}),
              ContainsRegex("gfx1030 +1 +left on old version"));
}

TEST_F(Fleet, BlocksAndPinsMoveHosts) {
  Publish({.release = 2});
  Text(
      {"block", "rocblas=0.2", "--arch", "gfx1030", "--reason", "NaN in FP16"});
  EXPECT_EQ(VersionFor("navi"), "0.1");
  EXPECT_THAT(Text({"resolve", "--device", "gfx1030"}),
              HasSubstr("NaN in FP16"));
  Text({"unblock", "rocblas=0.2", "--arch", "gfx1030"});
  EXPECT_EQ(VersionFor("navi"), "0.2");

  Text({"pin", "rocblas=0.1", "--label", "rack=1"});
  EXPECT_EQ(VersionFor("navi"), "0.1");
  EXPECT_EQ(VersionFor("navi22"), "0.2");
  EXPECT_THAT(Text({"pin", "list"}),
              ContainsRegex("rocblas +0.1 +label rack=1"));
  EXPECT_THAT(Run({"pin", "rocblas", "--host", "navi"}),
              ExitsWith(2, "VERSION"));
  Text({"unpin", "rocblas", "--label", "rack=1"});
  EXPECT_EQ(VersionFor("navi"), "0.2");
  EXPECT_THAT(Ask<v1::ListPinsResponse>({"pin", "list"}).pins(), IsEmpty());
}

TEST_F(Fleet, ARuleThatFitsNoHostIsSetWithANote) {
  const auto notes = [&](const Arguments& command) {
    const ProcessResult result = Run(command);
    EXPECT_THAT(result, ExitsWith(0));
    return result.errors;
  };
  EXPECT_THAT(notes({"pin", "rocblas=0.1", "--label", "rakc=1"}),
              HasSubstr("no host has the label rakc=1"));
  EXPECT_THAT(Text({"pin", "list"}), HasSubstr("rakc=1"));
  EXPECT_EQ(notes({"pin", "rocblas=0.1", "--label", "rack=1"}), "");
  EXPECT_THAT(notes({"block", "rocblas", "--arch", "gfx1036", "--reason", "x"}),
              HasSubstr("no host has a gfx1036"));
  EXPECT_EQ(notes({"block", "rocblas", "--arch", "gfx1030", "--reason", "x",
                   "--force"}),
            "");
}

TEST_F(Fleet, ALibraryIsNamedInAnyLetterCase) {
  for (const Arguments& command :
       {Arguments{"resolve", "rocBLAS=0.1", "--device", "gfx1030"},
        Arguments{"artifact", "list", "rocBLAS"},
        Arguments{"artifact", "show", "rocBLAS=0.1"},
        Arguments{"coverage", "--library", "rocBLAS"},
        Arguments{"pin", "rocBLAS=0.1", "--host", "navi"}}) {
    EXPECT_THAT(Text(command), HasSubstr("0.1")) << command[0];
  }
  EXPECT_THAT(Run({"resolve", "rocblas=", "--device", "gfx1030"}),
              ExitsWith(2, "version"));
}

TEST_F(Fleet, ARolloutIsPausedResumedAndAborted) {
  EXPECT_THAT(Text({"upload", Pack({.release = 2})}), HasSubstr("rolls out"));
  EXPECT_THAT(Text({"rollout", "list"}),
              AllOf(HasSubstr("in stable: running"),
                    ContainsRegex("gfx1030 +canary +0 +1")));
  for (const auto& [action, state] : {std::pair("pause", "paused"),
                                      {"resume", "running"},
                                      {"abort", "aborted"}}) {
    Text({"rollout", action, "rocblas=0.2"});
    EXPECT_THAT(Text({"rollout", "list"}), HasSubstr(state));
  }
  EXPECT_EQ(VersionFor("navi"), "0.1");
}

using Settings = ServerTest;

TEST_F(Settings, OfAChannelChangeOneAtATime) {
  Ask<v1::Channel>(
      {"channel", "set", "nightly", "--keep-time", "30d", "--public"});
  const auto channel =
      Ask<v1::Channel>({"channel", "set", "nightly", "--keep-builds", "3"});
  EXPECT_TRUE(channel.public_downloads());
  EXPECT_EQ(channel.keep_seconds(), 30 * 86'400);
  EXPECT_THAT(Run({"channel", "list"}),
              ExitsWith(0, "the newest 3 builds, and all of the last 30 days"));
  EXPECT_THAT(Run({"channel", "set", "nightly", "--keep-builds", "-1"}),
              ExitsWith(2));
}

TEST_F(Settings, RetentionLetsGcFreeOldBuilds) {
  ASSERT_THAT(Run({"upload", Pack({.release = 1}, kMegabyte)}), ExitsWith(0));
  Publish({.release = 2});
  Ask<v1::Channel>({"channel", "set", "stable", "--keep-builds", "1"});
  const auto planned = Ask<v1::CollectGarbageResponse>({"gc", "--dry-run"});
  EXPECT_GT(planned.freed_bytes(), kMegabyte);
  EXPECT_THAT(Run({"artifact", "show", "rocblas=0.1"}), ExitsWith(0));
  EXPECT_THAT(Run({"gc"}), ExitsWith(0, "stable and the catalog"));
  EXPECT_THAT(Run({"artifact", "show", "rocblas=0.1"}), ExitsWith(1));
  EXPECT_THAT(Run({"fsck"}), ExitsWith(0));
}

TEST_F(Settings, RulesTeachIdentifyAndResolveANewCard) {
  Publish();
  const Arguments identify = {"identify", "Radeon RX 6123 XT"};
  EXPECT_THAT(Run(identify), ExitsWith(3));
  ASSERT_THAT(Run({"rule", "add", "card", "--card", "Radeon RX 6123 XT",
                   "--arch", "gfx1030"}),
              ExitsWith(0));
  EXPECT_THAT(Run(identify), ExitsWith(0, "gfx1030"));
  EXPECT_THAT(Run({"resolve", "--device", "RX 6123 XT"}),
              ExitsWith(0, "native"));
  ASSERT_THAT(Run({"rule", "remove", "card", "--card", "Radeon RX 6123 XT"}),
              ExitsWith(0));
  EXPECT_THAT(Run(identify), ExitsWith(3));

  server().Kill();
  EXPECT_THAT(Run({"identify", "RX 6800"}), ExitsWith(0, "built-in tables"));
}

TEST_F(Settings, RulesAddProcessorsAndOnlyPossibleOptIns) {
  ASSERT_THAT(Run({"rule", "add", "processor", "--arch", "gfx1299", "--family",
                   "RDNA4", "--generic", "gfx12-generic"}),
              ExitsWith(0));
  ASSERT_THAT(
      Run({"rule", "add", "opt-in", "--arch", "gfx1201", "--code", "gfx1200"}),
      ExitsWith(0));
  EXPECT_THAT(
      Run({"rule", "add", "opt-in", "--arch", "gfx1010", "--code", "gfx1030"}),
      ExitsWith(2));
  EXPECT_THAT(Run({"rule", "add", "opt-in", "--arch", "gfx1010"}),
              ExitsWith(2, "--code"));
  EXPECT_THAT(Run({"rule", "list"}).output,
              AllOf(HasSubstr("runs gfx12-generic"),
                    ContainsRegex("gfx1201 +may run gfx1200 code"),
                    Not(HasSubstr("gfx1010"))));
}

using Tokens = ServerTest;

TEST_F(Tokens, APublishersIsLimitedLoggedExpiredAndRevoked) {
  const ProcessResult created =
      Run({"token", "create", "ci", "--role", "publisher", "--only-channel",
           "nightly", "--expires-in", "30d"});
  ASSERT_THAT(created, ExitsWith(0));
  const std::string pack = Pack();
  const auto upload = [&](const std::string& channel) {
    return Run({"upload", pack, "--channel", channel, "--token-file",
                Write("ci", created.output)});
  };
  EXPECT_THAT(upload("stable"), ExitsWith(6, "nightly"));
  EXPECT_THAT(upload("nightly"), ExitsWith(0));
  EXPECT_THAT(Run({"audit"}).output, ContainsRegex("ci +upload +rocblas"));
  EXPECT_THAT(Run({"token", "list"}).output,
              AllOf(ContainsRegex("ci +publisher +all +nightly .* expires in"),
                    Not(HasSubstr("gfxd_"))));

  ASSERT_THAT(Run({"token", "expire", "ci"}), ExitsWith(0));
  EXPECT_THAT(upload("nightly"), ExitsWith(6, "expired"));
  ASSERT_THAT(Run({"token", "revoke", "ci"}), ExitsWith(0));
  EXPECT_THAT(upload("nightly"), ExitsWith(6, "revoked"));
}

TEST_F(Tokens, AJoinTokenExpiresUnlessAskedNotToAndItsHostsStay) {
  client::Connection admin(Connecting(server().admin_token_file()));
  v1::CreateTokenRequest request;
  request.mutable_token()->set_name("by-rpc");
  request.mutable_token()->set_role(v1::ROLE_HOST);
  ASSERT_OK_AND_ASSIGN(const auto created,
                       admin.Call<v1::CreateTokenResponse>(request));
  EXPECT_EQ(created.token().expire_time().seconds() -
                created.token().create_time().seconds(),
            30 * 86'400);
  EXPECT_THAT(
      Run({"token", "create", "a", "--role", "host", "--never-expires"}),
      ExitsWith(0, "never expires"));
  EXPECT_THAT(Run({"token", "create", "b", "--role", "reader"}),
              ExitsWith(0, "never expires"));
  EXPECT_THAT(Run({"token", "create", "c", "--role", "host", "--never-expires",
                   "--expires-in", "1d"}),
              ExitsWith(2));

  ASSERT_THAT(Run({"token", "create", "d", "--role", "host", "-o", At("join")}),
              ExitsWith(0, "days, at 2"));
  const auto host = client::OpenServerDepot(Connecting(At("join")));
  host->ActAsHost({At("credential"), "node"});
  ASSERT_OK(host->CheckIn(ReportFor("gfx1030"), absl::ZeroDuration()));
  ASSERT_THAT(Run({"token", "expire", "d"}), ExitsWith(0));
  EXPECT_OK(host->CheckIn(ReportFor("gfx906"), absl::ZeroDuration()));
}

TEST_F(Tokens, NoSecretIsOverwrittenOrLost) {
  const std::string file = NewToken("first", "reader");
  const auto create = [&](const std::string& output) {
    return Run({"token", "create", "second", "--role", "reader", "-o", output});
  };
  EXPECT_THAT(create(file), ExitsWith(1, "exists"));
  EXPECT_THAT(create(At("no/such/folder")), ExitsWith(1));
  EXPECT_THAT(create(At("second")), ExitsWith(0));
}

TEST_F(Tokens, ListsAreReadPastTheirFirstPage) {
  client::Connection connection(Connecting(server().admin_token_file()));
  v1::ExpireTokenRequest request;
  request.set_name("admin");
  request.set_lifetime_seconds(86'400);
  for (int i = 0; i < 1010; ++i) ASSERT_OK(connection.Call<v1::Token>(request));
  const auto events = [&](const std::string& limit) {
    return Ask<v1::ListAuditEventsResponse>({"audit", "--limit", limit})
        .events_size();
  };
  EXPECT_EQ(events("0"), 1011);
  EXPECT_EQ(events("1005"), 1005);
}

}  // namespace
}  // namespace gfxdepot::tests
