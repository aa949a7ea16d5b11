// What stands above the transport, over links whose answers are scripted.

#include <deque>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/compression.h"
#include "client/connection.h"
#include "client/download.h"
#include "client/server_settings.h"
#include "os/file.h"
#include "proto/artifacts.pb.h"
#include "proto/pieces.pb.h"
#include "testing/matchers.h"

namespace gfxdepot::client {
namespace {

using absl::StatusCode;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using Answer = std::function<Link::Outcome(const Exchange&)>;

Answer Gives(const absl::Status& status) {
  return [status](const Exchange&) { return Link::Outcome{status, true}; };
}

Answer Breaks(const std::string& why, bool sent = false, bool stalled = false) {
  return [=](const Exchange&) {
    return Link::Outcome{WithReason(absl::UnavailableError(why), "UNREACHABLE"),
                         sent, true, stalled};
  };
}

// Answers the tries in order, at whichever of the addresses a and b they come.
class Failover : public ::testing::Test {
 protected:
  class ScriptedLink final : public Link {
   public:
    ScriptedLink(Failover& test, std::string host)
        : test_(test), host_(std::move(host)) {}

    Outcome Try(const Exchange& exchange, const std::string& token,
                absl::Duration /*patience*/,
                const std::stop_token& /*stop*/) const override {
      test_.tries_.push_back(absl::StrCat(host_, " ", token));
      if (test_.script_.empty()) {
        return {absl::InternalError("one try too many")};
      }
      const Answer answer = test_.script_.front();
      test_.script_.pop_front();
      return answer(exchange);
    }

   private:
    Failover& test_;
    const std::string host_;
  };

  absl::Status Call(const CallOptions& options = {}) {
    return connection_.Call<v1::Artifact>(v1::GetArtifactRequest(), options)
        .status();
  }

  std::deque<Answer> script_;
  // The host and the token of each.
  std::vector<std::string> tries_;
  // Of each link that was opened.
  std::vector<absl::Duration> stall_timeouts_;
  Connection connection_{ConnectionOptions{
      .addresses = {{"a", 1}, {"b", 1}},
      .token = "t",
      .retry_time = absl::ZeroDuration(),
      .open_link = [this](const Address& address, const LinkOptions& options) {
        stall_timeouts_.push_back(options.stall_timeout);
        return std::shared_ptr<const Link>(
            std::make_shared<ScriptedLink>(*this, address.host()));
      }}};
};

TEST_F(Failover, AFleetSpreadsAndEachGoesBackToItsOwnReplica) {
  const ConnectionOptions options = {
      .addresses = {{"a", 1}, {"b", 1}},
      .open_link =
          [this](const Address& address, const LinkOptions&) {
            return std::shared_ptr<const Link>(
                std::make_shared<ScriptedLink>(*this, address.host()));
          },
      .spread = true,
      .return_time = absl::ZeroDuration()};
  std::set<std::string> firsts;
  for (int host = 0; host < 64; ++host) {
    Connection connection(options);
    script_ = {Breaks("down"), Gives({}), Gives({})};
    tries_.clear();
    for (int i = 0; i < 2; ++i) {
      EXPECT_OK(connection.Call<v1::Artifact>(v1::GetArtifactRequest()));
    }
    EXPECT_THAT(tries_, ElementsAre(tries_[0], Not(tries_[0]), tries_[0]));
    firsts.insert(tries_[0]);
  }
  EXPECT_EQ(firsts.size(), 2);
}

TEST_F(Failover, MovesToTheNextAddressAndStaysThere) {
  script_ = {Breaks("down"), Gives({}), Gives({})};
  EXPECT_OK(Call());
  EXPECT_OK(Call({.token = "own"}));
  EXPECT_THAT(tries_, ElementsAre("a t", "b t", "b own"));
}

TEST_F(Failover, SaysWhyEachAddressFailed) {
  script_ = {Breaks("a is down"), Breaks("b is down")};
  EXPECT_THAT(Call({.repeat = Repeat::kPersistently}),
              StatusIs(StatusCode::kUnavailable, "a is down; b is down"));
}

TEST_F(Failover, ALinkThatHasServedGetsASecondTry) {
  script_ = {Gives({}), Breaks("stale"), Breaks("down"), Gives({})};
  EXPECT_OK(Call());
  EXPECT_OK(Call());
  EXPECT_THAT(tries_, ElementsAre("a t", "a t", "b t", "a t"));
}

TEST_F(Failover, AServersRefusalIsFinal) {
  script_ = {Gives(absl::NotFoundError("no"))};
  EXPECT_THAT(Call(), StatusIs(StatusCode::kNotFound));
}

TEST_F(Failover, AChangeThatWasSentIsNotRepeated) {
  script_ = {Breaks("down"), Breaks("cut", /*sent=*/true)};
  EXPECT_THAT(Call({.repeat = Repeat::kIfUnsent}),
              StatusIs(StatusCode::kUnavailable, HasSubstr("may or may not")));
  EXPECT_THAT(tries_, ElementsAre("a t", "b t"));
}

TEST_F(Failover, NothingIsSentAfterCancelOrWithBadText) {
  v1::GetArtifactRequest request;
  request.set_artifact("\xFF");
  EXPECT_THAT(connection_.Call<v1::Artifact>(request),
              StatusIs(StatusCode::kInvalidArgument));
  connection_.Cancel();
  EXPECT_THAT(Call(), StatusIs(StatusCode::kCancelled));
  EXPECT_TRUE(tries_.empty());
}

TEST_F(Failover, ALinkThatStallsUnderBulkIsGivenLonger) {
  script_ = {Breaks("slow", /*sent=*/true, /*stalled=*/true), Gives({})};
  v1::PutPiecesRequest request;
  request.add_pieces()->set_frame(std::string(1 << 20, 'x'));
  EXPECT_OK(connection_.Call<v1::PutPiecesResponse>(request));
  EXPECT_THAT(stall_timeouts_, ElementsAre(absl::Minutes(1), absl::Minutes(2)));
}

// Sends `count` of the pieces that are asked for, from the one at `first`, with
// their digests as frames. Then it ends as `ending`.
Answer SendsPieces(int count, const Answer& ending, int first = 0) {
  return [=](const Exchange& exchange) {
    const auto asked =
        dynamic_cast<const v1::GetPiecesRequest&>(*exchange.requests[0])
            .digests();
    auto& response = dynamic_cast<v1::GetPiecesResponse&>(*exchange.response);
    for (int i = 0; i < count; ++i) {
      response.Clear();
      response.add_pieces()->set_digest(asked.at(first + i));
      response.mutable_pieces(0)->set_frame(asked.at(first + i));
      if (absl::Status taken = exchange.receive(i); !taken.ok()) {
        return Link::Outcome{taken, true};
      }
    }
    return ending(exchange);
  };
}

class Resuming : public Failover {
 protected:
  absl::Status Fetch() {
    return Downloader(connection_)
        .Fetch(digests_, [&](const Digest& digest, const std::string& frame) {
          EXPECT_EQ(frame, digest.bytes());
          taken_.push_back(digest);
          return absl::OkStatus();
        });
  }

  const std::vector<Digest> digests_ = {Digest::Of("1"), Digest::Of("2"),
                                        Digest::Of("3"), Digest::Of("4")};
  std::vector<Digest> taken_;
};

TEST_F(Resuming, AsksOnlyForTheRestForAsLongAsItGetsSome) {
  const Answer one = SendsPieces(1, Breaks("cut", /*sent=*/true));
  script_ = {one, one, one, SendsPieces(1, Gives({}))};
  EXPECT_OK(Fetch());
  EXPECT_EQ(taken_, digests_);
}

TEST_F(Resuming, RefusesPiecesOutOfTurnOrTooFew) {
  script_ = {SendsPieces(1, Gives({}), /*first=*/1), SendsPieces(3, Gives({}))};
  EXPECT_THAT(Fetch(),
              StatusIs(StatusCode::kDataLoss, HasSubstr("out of turn")));
  EXPECT_THAT(Fetch(), StatusIs(StatusCode::kDataLoss, HasSubstr("fewer")));
}

TEST_F(Resuming, AManifestStartsAgainAndIsCheckedAgainstItsId) {
  const auto sends = [](const std::string& part, const Answer& ending) {
    return [=](const Exchange& exchange) {
      dynamic_cast<v1::GetManifestResponse&>(*exchange.response)
          .set_manifest_part(part);
      EXPECT_OK(exchange.receive(0));
      return ending(exchange);
    };
  };
  // Only a manifest that has arrived whole can be known for a newer one.
  const std::string newer = "\x08\x63";
  const std::string frame = Compress(newer);
  script_ = {sends(frame.substr(0, 5), Breaks("cut", /*sent=*/true)),
             sends(frame, Gives({})), sends(frame, Gives({}))};
  Downloader downloader(connection_);
  EXPECT_EQ(ReasonOf(downloader.GetManifest(Digest::Of(newer)).status()),
            "NEWER_FORMAT");
  EXPECT_EQ(ReasonOf(downloader.GetManifest(Digest::Of("other")).status()),
            "DAMAGED_DATA");
}

TEST(TokenFile, HoldsOneWordThatNoErrorQuotes) {
  const TempFolder folder = TempFolder::Create().value();
  const Path file = folder.path() / "token";
  EXPECT_THAT(ReadTokenFile(file), StatusIs(StatusCode::kUnauthenticated));
  ASSERT_OK(WriteFileDurably(file, "\xEF\xBB\xBF hush\r\n"));
  EXPECT_THAT(ReadTokenFile(file), IsOkAndHolds("hush"));
  for (const char* text : {"\n", "hush hush", "hush\nhush"}) {
    ASSERT_OK(WriteFileDurably(file, text));
    EXPECT_THAT(ReadTokenFile(file),
                StatusIs(StatusCode::kUnauthenticated, Not(HasSubstr("hush"))));
  }
}

}  // namespace
}  // namespace gfxdepot::client
