// Transfers while connections, processes and stored pieces break.

#include <csignal>

#include "artifact/ingest/ingest.h"
#include "client/uploader.h"
#include "proto/admin.pb.h"
#include "tests/client/fixture.h"
#include "tests/client/relay.h"

namespace gfxdepot::tests {
namespace {

using ::testing::IsEmpty;
using ::testing::SizeIs;

// Far more than a transfer has in flight, so that starting over would show.
constexpr uint64_t kBulk = 64 * kMegabyte;
constexpr uint64_t kMostOfIt = 48 * kMegabyte;
constexpr uint64_t kLessThanStartingOver = kBulk + 32 * kMegabyte;

enum class Direction { kUpload, kFetch };

// One large transfer through a relay.
class Faults : public ServerTest,
               public ::testing::WithParamInterface<Direction> {
 protected:
  void SetUp() override {
    ServerTest::SetUp();
    ASSERT_OK_AND_ASSIGN(relay_, Relay::Start(server().address()));
    pack_ = Pack({}, kBulk);
    // Windows has a copy in its place.
    ASSERT_OK(RemoveFile(pack_ + "/lib/librocblas.so.0"));
    if (!uploads()) ASSERT_THAT(Run({"upload", pack_}), ExitsWith(0));
  }

  bool uploads() const { return GetParam() == Direction::kUpload; }
  Relay& relay() { return *relay_; }

  Arguments FetchCommand() const {
    return {"fetch", "rocblas", "--whole", "--device", "gfx906",
            "--os",  "linux",   "-o",      At("out")};
  }

  Process StartTransfer(const Arguments& flags = {}) {
    Arguments command = uploads() ? Arguments{"upload", pack_} : FetchCommand();
    command.insert(command.end(), {"--server", relay_->address()});
    command.insert(command.end(), flags.begin(), flags.end());
    return Process::Start(Gfxdepot(command, server().environment())).value();
  }

  Process StartAndHold(const Arguments& flags = {}) {
    relay_->HoldAfter(kMostOfIt);
    Process transfer = StartTransfer(flags);
    EXPECT_TRUE(relay_->AwaitHold()) << transfer.Transcript();
    return transfer;
  }

  void ExpectItCompletes(Process& transfer) {
    ASSERT_THAT(transfer.Wait(absl::Minutes(3)), ExitsWith(0));
    if (uploads()) ASSERT_THAT(Run(FetchCommand()), ExitsWith(0));
    EXPECT_EQ(TreeOf(At("out")), TreeOf(pack_));
  }

  void ExpectNothingVisible() {
    EXPECT_FALSE(Exists(At("out")));
    if (uploads()) {
      EXPECT_THAT(Run({"artifact", "list"}), ExitsWith(0, "No artifact"));
    }
  }

 private:
  std::unique_ptr<Relay> relay_;
  std::string pack_;
};

TEST_P(Faults, ResumesAfterACut) {
  Process transfer = StartAndHold();
  relay().Cut();
  ExpectItCompletes(transfer);
  EXPECT_LT(relay().bytes(), kLessThanStartingOver);
}

TEST_P(Faults, OutlivesCutAfterCut) {
  Process transfer = StartAndHold();
  for (int cuts = 0; cuts < 4; ++cuts) {
    relay().CutAndHoldAfter(2 * kMegabyte);
    ASSERT_TRUE(relay().AwaitHold()) << transfer.Transcript();
  }
  relay().Cut();
  ExpectItCompletes(transfer);
}

TEST_P(Faults, ResumesAfterAStall) {
  Process transfer = StartAndHold({"--stall-timeout", "3s"});
  relay().Stall();
  EXPECT_OK(transfer.AwaitLine("the connection stalled"));
  ExpectItCompletes(transfer);
}

TEST_P(Faults, WaitsForAKilledServerToReturn) {
  Process transfer = StartAndHold({"--retry-time", "2m"});
  server().Kill();
  relay().Cut();
  ASSERT_OK(transfer.AwaitLine("trying again"));
  ASSERT_OK(server().Restart());
  ExpectItCompletes(transfer);
  EXPECT_LT(relay().bytes(), kLessThanStartingOver);
}

TEST_P(Faults, GivesUpOnAServerThatStaysAway) {
  Process transfer = StartAndHold({"--retry-time", "200ms"});
  server().Kill();
  relay().Cut();
  EXPECT_THAT(transfer.Wait(absl::Minutes(1)), ExitsWith(5, "cannot reach"));
  ASSERT_OK(server().Restart());
  ExpectNothingVisible();
}

TEST_P(Faults, FailsOverToTheNextAddress) {
  ASSERT_OK_AND_ASSIGN(const auto other, Relay::Start(server().address()));
  Process transfer = StartAndHold({"--server", other->address()});
  EXPECT_EQ(other->bytes(), 0);
  relay().CutForGood();
  ExpectItCompletes(transfer);
  EXPECT_GE(other->bytes(), kBulk - kMostOfIt - kMegabyte);
  EXPECT_LT(relay().bytes() + other->bytes(), kLessThanStartingOver);
}

TEST_P(Faults, ASecondRunGoesOnFromAKilledOne) {
  Process killed = StartAndHold();
  killed.Signal(SIGKILL);
  killed.Wait();
  relay().Cut();
  ExpectNothingVisible();
  const uint64_t before = relay().bytes();
  Process transfer = StartTransfer();
  ExpectItCompletes(transfer);
  EXPECT_LT(relay().bytes() - before, kBulk - 8 * kMegabyte);
}

INSTANTIATE_TEST_SUITE_P(Transfers, Faults,
                         ::testing::Values(Direction::kUpload,
                                           Direction::kFetch),
                         [](const auto& test) {
                           return test.param == Direction::kUpload ? "Upload"
                                                                   : "Fetch";
                         });

using Collection = ServerTest;

TEST_F(Collection, SparesTwoUploadsOfOneArtifact) {
  const std::string pack = Pack({}, 32 * kMegabyte);
  ASSERT_OK_AND_ASSIGN(const auto relay, Relay::Start(server().address()));
  relay->HoldAfter(28 * kMegabyte);
  const ProcessOptions upload =
      Gfxdepot({"upload", pack, "--json", "--server", relay->address()},
               server().environment());
  ASSERT_OK_AND_ASSIGN(Process first, Process::Start(upload));
  ASSERT_OK_AND_ASSIGN(Process second, Process::Start(upload));
  ASSERT_TRUE(relay->AwaitHold());
  EXPECT_EQ(Ask<v1::CollectGarbageResponse>({"gc"}).deleted_pieces(), 0);
  relay->Release();
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(Ask<v1::CollectGarbageResponse>({"gc"}).deleted_pieces(), 0);
  }
  const auto one = OutputOf<v1::UploadReport>(first.Wait());
  const auto other = OutputOf<v1::UploadReport>(second.Wait());
  EXPECT_EQ(one.artifact().id(), other.artifact().id());
  EXPECT_NE(one.created(), other.created());
  EXPECT_THAT(Run({"fsck"}), ExitsWith(0, "of 1 artifact: all are intact"));
}

class Damage : public ServerTest {
 protected:
  // A piece of the noise.
  Path LargestPiece() {
    Path largest;
    uintmax_t size = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(
             server().data() / "store/pieces")) {
      if (!entry.is_regular_file() || entry.file_size() < size) continue;
      largest = entry.path();
      size = entry.file_size();
    }
    return largest;
  }
};

TEST_F(Damage, IsNeverWrittenAndAnotherUploadHealsIt) {
  const std::string pack = Pack({}, 4 * kMegabyte);
  const std::string id =
      Ask<v1::UploadReport>({"upload", pack}).artifact().id();
  const Path piece = LargestPiece();
  ASSERT_OK_AND_ASSIGN(std::string frame, ReadFile(piece));
  frame[frame.size() / 2] ^= 1;
  ASSERT_OK(WriteFileDurably(piece, frame));

  for (const std::string output : {"out", "out.zip"}) {
    EXPECT_THAT(Run({"fetch", "--device", "gfx1030", "-o", At(output)}),
                ExitsWith(7, "gfxdepot fsck"));
    EXPECT_FALSE(Exists(At(output)));
  }
  EXPECT_THAT(Run({"export", "rocblas", "-o", At("export")}), ExitsWith(7));
  EXPECT_FALSE(Exists(At("export")));

  const auto found = Ask<v1::CheckStoreResponse>({"fsck"}, 7);
  ASSERT_THAT(found.hurt_artifacts(), SizeIs(1));
  EXPECT_EQ(found.hurt_artifacts(0).artifact_id(), id);
  EXPECT_THAT(Run({"fsck"}), ExitsWith(7, "rocblas 0.1"));

  EXPECT_EQ(Ask<v1::UploadReport>({"upload", pack}).uploaded_bytes(),
            frame.size());
  EXPECT_THAT(Ask<v1::CheckStoreResponse>({"fsck"}).hurt_artifacts(),
              IsEmpty());
  ASSERT_THAT(Run({"fetch", "--whole", "--device", "gfx1030", "-o", At("out")}),
              ExitsWith(0));
  EXPECT_EQ(TreeOf(At("out")), TreeOf(pack));
}

// An upload whose lease has run out, and whose pieces were then collected.
TEST_F(Collection, CostsALapsedUploadOnlyASecondReading) {
  const std::string pack = Pack({}, kMegabyte);
  client::Connection connection(Connecting(server().admin_token_file()));
  v1::StartUploadResponse lapsed;
  lapsed.set_upload_id("0123456789abcdef");
  lapsed.set_lease_seconds(3600);
  client::Uploader uploader(connection, {"stable"}, lapsed);
  artifact::DiscardingSink lost;
  ASSERT_OK_AND_ASSIGN(const auto ingested, artifact::Ingest(pack, {}, lost));

  EXPECT_THAT(uploader.Commit({*ingested.manifest, {}}, absl::OkStatus),
              StatusIs(absl::StatusCode::kAborted));
  int readings = 0;
  ASSERT_OK_AND_ASSIGN(const auto response,
                       uploader.Commit({*ingested.manifest, {}}, [&] {
                         ++readings;
                         return artifact::Ingest(pack, {}, uploader).status();
                       }));
  EXPECT_TRUE(response.created());
  EXPECT_EQ(readings, 1);
  EXPECT_THAT(Run({"fsck"}), ExitsWith(0));
}

}  // namespace
}  // namespace gfxdepot::tests
