#include <atomic>
#include <string>
#include <thread>
#include <vector>

#include "base/address.h"
#include "base/compression.h"
#include "base/digest.h"
#include "base/log.h"
#include "base/pause.h"
#include "base/status.h"
#include "base/text.h"
#include "base/version.h"
#include "base/worker_pool.h"
#include "testing/matchers.h"

namespace gfxdepot {
namespace {

using ::absl::StatusCode;

TEST(StatusTest, AnnotationKeepsCodeAndReason) {
  const absl::Status status =
      Annotate(WithReason(absl::NotFoundError("gone"), "NO_PIECE"), "fetch");
  EXPECT_THAT(status, StatusIs(StatusCode::kNotFound, "fetch: gone"));
  EXPECT_EQ(ReasonOf(status), "NO_PIECE");
  EXPECT_EQ(ReasonOf(absl::DataLossError("")), "DATA_LOSS");
}

TEST(DigestTest, MatchesThePublishedVectorAndParsesItsOwnHex) {
  const Digest digest = Digest::Of("abc");
  EXPECT_EQ(digest.hex(),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_THAT(Digest::FromHex(digest.hex()), IsOkAndHolds(digest));
  EXPECT_THAT(Digest::FromHex(std::string(64, 'g')),
              StatusIs(StatusCode::kInvalidArgument));
}

TEST(CompressionTest, RefusesDamageExcessAndTrailingBytes) {
  const std::string data(5000, 'x');
  const std::string frame = Compress(data);
  std::string buffer;
  EXPECT_THAT(DecompressVerified(frame, Digest::Of(data), 5000, buffer),
              IsOkAndHolds(absl::string_view(data)));
  EXPECT_THAT(DecompressVerified(frame, Digest::Of("y"), 5000, buffer),
              StatusIs(StatusCode::kDataLoss));
  EXPECT_THAT(Decompress(frame, 4999, buffer),
              StatusIs(StatusCode::kOutOfRange));
  EXPECT_THAT(Decompress(frame + "z", 5000, buffer),
              StatusIs(StatusCode::kDataLoss));
}

TEST(VersionTest, OrdersAsDpkgDoes) {
  const std::vector<std::string> rising = {
      "6.4~rc1", "6.4",  "6.4-1",
      "6.4-10",  "6.4a", "6.4+dfsg",
      "6.4.1",   "6.10", "99999999999999999999999",
      "1:0.1"};
  for (size_t i = 1; i < rising.size(); ++i) {
    EXPECT_TRUE(Version(rising[i - 1]) < Version(rising[i])) << rising[i];
  }
  EXPECT_TRUE(Version("0:6.04") == Version("6.4-0"));
}

TEST(TextTest, PrintableKeepsLettersAndDefusesTheRest) {
  EXPECT_EQ(Printable("grün\x1b[2J\n\xff\xc2\x9b"), "grün?[2J???");
  EXPECT_EQ(FormatBytes(34'500'000), "34.5 MB");
  EXPECT_EQ(FormatBytes(999'990), "1.0 MB");
}

TEST(TextTest, ReadsUtf16OfBothOrdersUpToItsFirstFault) {
  EXPECT_EQ(FromUtf16({"\xff\xfez\0\xfc\0\x3e\x66\x3d\xd8\0\xdez", 13}),
            "zü显😀");
  EXPECT_EQ(FromUtf16({"\xfe\xff\0z\xd8\x3d\0z\0z", 10}), "z");
}

TEST(AddressTest, KnowsLoopbackByItsSpelling) {
  for (const char* host : {"localhost", "::1", "127.0.0.1", "127.255.10.0"}) {
    EXPECT_TRUE(Address(host, 1).loopback()) << host;
  }
  for (const char* host : {"127.1", "127.0.0.256", "127.0.0.01", "128.0.0.1",
                           "127.0.0.1.example", "::"}) {
    EXPECT_FALSE(Address(host, 1).loopback()) << host;
  }
}

TEST(LogTest, WritesOneLineWithTheTimeAndTheLevel) {
  ::testing::internal::CaptureStderr();
  LogWarning("a\nb");
  EXPECT_THAT(::testing::internal::GetCapturedStderr(),
              ::testing::MatchesRegex(
                  "[-0-9]{10}T[:0-9]{8}[.][0-9]{3}Z warning a[?]b\n"));
}

TEST(PauseTest, EndsInTimeOrWhenStopped) {
  std::stop_source source;
  EXPECT_TRUE(Pause(-absl::Hours(1), source.get_token()));
  const std::jthread stopper([&] { source.request_stop(); });
  EXPECT_FALSE(Pause(absl::InfiniteDuration(), source.get_token()));
}

TEST(BackoffTest, DoublesWithJitterUpToItsCeiling) {
  constexpr Backoff kBackoff = {absl::Seconds(2), absl::Minutes(5)};
  EXPECT_EQ(kBackoff.Delay(1, 0), absl::Seconds(1));
  EXPECT_EQ(kBackoff.Delay(1, 1), absl::Seconds(2));
  EXPECT_EQ(kBackoff.Delay(4, 0.5), absl::Seconds(12));
  EXPECT_EQ(kBackoff.Delay(100000, 1), absl::Minutes(5));
}

TEST(WorkerPoolTest, StopsAtTheFirstFailure) {
  std::atomic<int> ran = 0;
  WorkerPool pool(1, 2);
  for (int i = 0; i < 100; ++i) {
    pool.Submit([&ran] {
          return ++ran == 10 ? absl::AbortedError("tenth") : absl::OkStatus();
        })
        .IgnoreError();
  }
  EXPECT_THAT(pool.Wait(), StatusIs(StatusCode::kAborted, "tenth"));
  EXPECT_EQ(ran, 10);
}

}  // namespace
}  // namespace gfxdepot
