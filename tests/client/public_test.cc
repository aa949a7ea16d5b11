// What a public channel gives to those who have no token.

#include "absl/strings/str_cat.h"
#include "absl/synchronization/notification.h"
#include "client/download.h"
#include "proto/channels.pb.h"
#include "proto/pieces.pb.h"
#include "tests/client/fixture.h"
#include "tests/client/relay.h"

namespace gfxdepot::tests {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

class PublicChannel : public ServerTest {
 protected:
  void SetUp() override {
    ServerTest::SetUp();
    Do({"channel", "set", "stable", "--public"});
    visitor_ = client::OpenServerDepot(Connecting(""));
  }

  void Do(const Arguments& arguments) {
    ASSERT_THAT(Run(arguments), ExitsWith(0));
  }

  ProcessResult Visit(const Arguments& arguments) {
    return server().Run(arguments, {{"GFXDEPOT_TOKEN_FILE", std::nullopt}});
  }

  std::string Upload(Arguments arguments) {
    arguments.insert(arguments.begin(), "upload");
    return Ask<v1::UploadReport>(arguments).artifact().id();
  }

  std::vector<std::string> VersionsOnOffer() {
    std::vector<std::string> versions;
    const v1::Offer offer = visitor_->GetOffer("stable").value();
    for (const v1::Candidate& one : offer.candidates()) {
      versions.push_back(one.artifact().version());
    }
    return versions;
  }

  // Those of the manifest, which the admin asks for.
  std::vector<Digest> PiecesOf(const std::string& id) {
    client::Connection admin(Connecting(server().admin_token_file()));
    const auto got =
        client::Downloader(admin).GetManifest(Digest::FromHex(id).value());
    std::vector<Digest> digests;
    for (const artifact::Piece& piece : got.value().manifest.pieces()) {
      digests.push_back(piece.digest);
    }
    return digests;
  }

  absl::Status AskForPieces(const std::string& id,
                            const std::vector<Digest>& digests) {
    v1::GetPiecesRequest request;
    request.set_artifact_id(id);
    for (const Digest& digest : digests) request.add_digests(digest.bytes());
    return client::Connection(Connecting(""))
        .Call<v1::GetPiecesResponse>(request)
        .status();
  }

  // With the very error that something gets which does not exist.
  void ExpectHidden(const std::string& id) {
    const absl::Status unknown = visitor_->GetManifest(Digest::Of("")).status();
    EXPECT_EQ(ReasonOf(unknown), "TOKEN_MISSING");
    EXPECT_EQ(visitor_->GetManifest(Digest::FromHex(id).value()).status(),
              unknown);
    EXPECT_EQ(AskForPieces(id, PiecesOf(id)), unknown);
  }

  std::unique_ptr<client::Depot> visitor_;
};

TEST_F(PublicChannel, ServesResolveAndFetchWithNoToken) {
  Do({"key", "create", At("ci.key")});
  Upload({Pack({}, 9 * kMegabyte), "--sign-key", At("ci.key")});
  EXPECT_THAT(Visit({"resolve", "--device", "gfx1031"}),
              ExitsWith(0, "HSA_OVERRIDE_GFX_VERSION"));
  Do({"fetch", "--device", "gfx1031", "-o", At("theirs")});
  EXPECT_THAT(Visit({"fetch", "--device", "gfx1031", "-o", At("ours"),
                     "--trust-key", At("ci.key.pub")}),
              ExitsWith(0));
  EXPECT_EQ(TreeOf(At("ours")), TreeOf(At("theirs")));
  EXPECT_THAT(Visit({"artifact", "list"}), ExitsWith(6, "needs a token"));
  EXPECT_THAT(Visit({"resolve", "--device", "gfx1031", "--token-file",
                     Write("stale.token", "gfxd_stale")}),
              ExitsWith(6, "does not know this token"));
}

TEST_F(PublicChannel, APrivateChannelLooksLikeOneThatDoesNotExist) {
  const std::string id = Upload({Pack(), "--channel", "inner"});
  const ProcessResult inner =
      Visit({"resolve", "--device", "gfx1030", "--channel", "inner"});
  EXPECT_THAT(inner, ExitsWith(6, "needs a token"));
  EXPECT_EQ(
      Visit({"resolve", "--device", "gfx1030", "--channel", "none"}).errors,
      inner.errors);
  ExpectHidden(id);
}

TEST_F(PublicChannel, APrivatePieceCannotBeHadThroughAPublicArtifact) {
  const std::string open = Publish();
  const std::string secret = Noise(1000, 99);
  const std::string folder = Pack({.release = 2});
  ASSERT_OK(WriteFileDurably(folder + "/secret", secret));
  const std::string closed = Upload({folder, "--channel", "inner"});
  ASSERT_THAT(PiecesOf(closed), ::testing::Contains(Digest::Of(secret)));

  const Digest own = PiecesOf(open).at(0);
  EXPECT_OK(AskForPieces(open, {own}));
  const absl::Status unknown = AskForPieces(open, {Digest::Of("none")});
  EXPECT_EQ(ReasonOf(unknown), "TOKEN_MISSING");
  EXPECT_EQ(AskForPieces(open, {own, Digest::Of(secret)}), unknown);
  EXPECT_EQ(AskForPieces("", {Digest::Of(secret)}), unknown);
}

TEST_F(PublicChannel, WhatStopsBeingPublicIsGoneAtOnce) {
  const std::string first = Publish();
  const std::string second = Publish({.release = 2});
  EXPECT_OK(AskForPieces(first, PiecesOf(first)));
  EXPECT_OK(AskForPieces(second, PiecesOf(second)));
  Do({"withdraw", second, "--force"});
  ExpectHidden(second);
  Do({"channel", "set", "stable", "--private"});
  ExpectHidden(first);
}

TEST_F(PublicChannel, ABlockHasNoReasonAndHidesABuildThatItClosesToAll) {
  const std::string id = Publish({.processors = {"gfx908", "gfx90a"}});
  Do({"block", id, "--arch", "gfx908", "--reason", "it broke node-17"});
  const v1::Offer offer = visitor_->GetOffer("stable").value();
  EXPECT_THAT(offer.DebugString(), Not(HasSubstr("node-17")));
  EXPECT_THAT(offer.rulings(), IsEmpty());
  EXPECT_EQ(offer.catalog_id(), "");
  EXPECT_THAT(Visit({"fetch", "--device", "gfx908", "-o", At("out")}),
              ExitsWith(3, "withheld by the publisher"));
  EXPECT_THAT(Visit({"fetch", "--device", "gfx90a", "-o", At("out")}),
              ExitsWith(0));
  Do({"block", id, "--arch", "gfx90a", "--reason", "it broke node-18"});
  EXPECT_THAT(VersionsOnOffer(), IsEmpty());
  ExpectHidden(id);
}

TEST_F(PublicChannel, ABuildThatAwaitsItsCanaryIsNotShown) {
  v1::HostReport report = ReportFor("gfx1030");
  v1::Installation& installed = *report.add_installations();
  installed.set_name("rocblas");
  installed.set_version("0.1");
  installed.set_artifact_id(Publish());
  Join("canary", report);
  const std::string untried = Upload({Pack({.release = 2})});
  EXPECT_THAT(VersionsOnOffer(), ElementsAre("0.1"));
  ExpectHidden(untried);
  Do({"promote", untried, "--no-rollout"});
  EXPECT_EQ(VersionsOnOffer().size(), 2);
}

TEST_F(PublicChannel, OneDepotFetchesFromSeveralArtifacts) {
  std::vector<Digest> wanted;
  for (const int release : {1, 2}) {
    const std::string id = Upload({Pack({release}, 1000), "--no-rollout"});
    ASSERT_OK(visitor_->GetManifest(Digest::FromHex(id).value()));
    std::ranges::copy(PiecesOf(id), std::back_inserter(wanted));
  }
  std::ranges::sort(wanted);
  std::vector<Digest> got;
  EXPECT_OK(visitor_->pieces().Fetch(wanted, [&](const Digest& digest, auto&&) {
    got.push_back(digest);
    return absl::OkStatus();
  }));
  EXPECT_EQ(got, wanted);
}

TEST_F(PublicChannel, ABrokenFetchGoesOn) {
  Upload({Pack({}, 9 * kMegabyte)});
  ASSERT_OK_AND_ASSIGN(const auto relay, Relay::Start(server().address()));
  relay->HoldAfter(5 * kMegabyte);
  ASSERT_OK_AND_ASSIGN(
      Process fetch,
      Process::Start(Gfxdepot({"fetch", "--server", relay->address(),
                               "--device", "gfx1030", "-o", At("out")})));
  ASSERT_TRUE(relay->AwaitHold());
  relay->Cut();
  EXPECT_THAT(fetch.Wait(absl::Minutes(2)), ExitsWith(0));
  EXPECT_TRUE(ReadFile(At("out/bulk")) == ReadFile(At("pack1/bulk")));
}

TEST_F(PublicChannel, VisitorsWhoDoNotReadTakeOnlyTheirOwnSeats) {
  constexpr int kSeatsOfOneAddress = 16;
  const std::string id = Publish();
  v1::GetPiecesRequest endless;
  endless.set_artifact_id(Upload({Pack({2}, kMegabyte), "--no-rollout"}));
  for (int i = 0; i < 1000; ++i) {
    endless.add_digests(Digest::Of(ReadFile(At("pack2/bulk")).value()).bytes());
  }
  const auto link = client::OpenLink(Connecting("").addresses[0], {});
  const auto ask = [&](const std::function<void()>& on_answer) {
    v1::GetPiecesResponse response;
    const auto receive = [&](size_t) {
      on_answer();
      return absl::CancelledError();
    };
    return link->Try({{&endless}, &response, receive}, "", absl::Minutes(1), {})
        .status;
  };
  absl::Notification done;
  std::array<absl::Notification, kSeatsOfOneAddress> seated;
  std::vector<std::jthread> visitors;
  for (absl::Notification& one : seated) {
    visitors.emplace_back([&] {
      ask([&] {
        one.Notify();
        done.WaitForNotification();
      }).IgnoreError();
    });
    EXPECT_TRUE(one.WaitForNotificationWithTimeout(absl::Seconds(10)));
  }
  EXPECT_EQ(ReasonOf(ask([] {})), "RATE_LIMITED");
  EXPECT_OK(Join("host", ReportFor("gfx1030"))
                ->GetManifest(Digest::FromHex(id).value()));
  Do({"fetch", "--device", "gfx1030", "-o", At("out")});
  done.Notify();
  visitors.clear();
  EXPECT_EQ(VersionsOnOffer().size(), 2);
}

TEST_F(PublicChannel, ALongRequestIsRefusedAndTheServersTroubleIsNotTold) {
  const std::string id = Publish();
  const std::vector<Digest> pieces = PiecesOf(id);
  EXPECT_EQ(ReasonOf(AskForPieces(id, std::vector(3000, pieces[0]))),
            "OVER_LIMIT");
  WalkFolder(server().data(), [&](const std::string& inner, const FileInfo&) {
    if (inner.ends_with(pieces[0].hex().substr(8))) {
      EXPECT_OK(RemoveFile(server().data() / inner));
    }
    return true;
  });
  EXPECT_THAT(AskForPieces(id, pieces),
              StatusIs(absl::StatusCode::kDataLoss, HasSubstr("its log")));
  EXPECT_THAT(server().Stop().errors, HasSubstr(pieces[0].hex()));
}

}  // namespace
}  // namespace gfxdepot::tests
