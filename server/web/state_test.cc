#include <atomic>
#include <latch>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "server/web/sessions.h"
#include "server/web/zip_cache.h"
#include "testing/matchers.h"

namespace gfxdepot::server::web {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;

TEST(SessionsTest, ACookieHoldsOnlyAsItWasSignedAndUntilItExpires) {
  const TempFolder folder = TempFolder::Create().value();
  const auto open = [&](const char* name) {
    return Sessions::Open(folder.path() / name).value();
  };
  const Digest secret = Digest::Of("secret");
  const absl::Time now = absl::FromUnixSeconds(1'700'000'000);
  const std::string cookie = open("key").Begin(secret, now, /*https=*/true);
  EXPECT_THAT(cookie, HasSubstr("; HttpOnly; SameSite=Lax; Secure"));

  const Sessions restarted = open("key");
  EXPECT_EQ(restarted.Find("theme=dark; " + cookie, now).value().secret,
            secret);
  EXPECT_EQ(restarted.Find(cookie, now + Sessions::kLifetime), std::nullopt);
  EXPECT_EQ(open("another key").Find(cookie, now), std::nullopt);
  const std::string prolonged = absl::StrReplaceAll(cookie, {{".17", ".27"}});
  EXPECT_EQ(restarted.Find(prolonged, now), std::nullopt);
  const std::string swapped =
      absl::StrReplaceAll(cookie, {{secret.hex(), Digest::Of("admin").hex()}});
  EXPECT_EQ(restarted.Find(swapped, now), std::nullopt);
}

TEST(SessionsTest, TwoServersOnOneHostKeepTheirCookiesApart) {
  const TempFolder folder = TempFolder::Create().value();
  const Sessions one = Sessions::Open(folder.path() / "one").value();
  const Sessions other = Sessions::Open(folder.path() / "other").value();
  const absl::Time now = absl::UnixEpoch();
  const std::string first = one.Begin(Digest::Of("1"), now, /*https=*/false);
  const std::string second = other.Begin(Digest::Of("2"), now, /*https=*/false);
  EXPECT_NE(first.substr(0, first.find('=')),
            second.substr(0, second.find('=')));
  const std::string both = absl::StrCat(first, "; ", second);
  EXPECT_EQ(one.Find(both, now).value().secret, Digest::Of("1"));
  EXPECT_EQ(other.Find(both, now).value().secret, Digest::Of("2"));
}

class ZipCacheTest : public testing::Test {
 protected:
  // A zip's content is its key.
  absl::StatusOr<ZipCache::Zip> Get(const std::string& key) {
    return cache_.Get(key, [&](const Path& file) {
      ++builds_;
      return WriteFileDurably(file, key);
    });
  }

  const TempFolder folder_ = TempFolder::Create().value();
  ZipCache cache_{folder_.path(), 10};
  std::atomic<int> builds_ = 0;
};

TEST_F(ZipCacheTest, KeepsTheLastUsedWithinItsSize) {
  const ZipCache::Zip evicted = Get("bbbb").value();
  for (const char* key : {"aaaa", "bbbb", "aaaa", "cccc", "aaaa"}) {
    ASSERT_TRUE(Get(key).ok());
  }
  EXPECT_EQ(builds_, 3);
  std::string content(evicted.file->Size().value(), '\0');
  ASSERT_OK(evicted.file->ReadAt(0, content.data(), content.size()));
  EXPECT_EQ(content, "bbbb");
  EXPECT_EQ(Get("bbbb")->tag, evicted.tag);
  EXPECT_NE(Get("aaaa")->tag, evicted.tag);
  EXPECT_THAT(ListFolder(folder_.path()).value(), IsEmpty());
}

TEST_F(ZipCacheTest, AZipOverTheSizeIsServedAndDisplacesNothing) {
  ASSERT_TRUE(Get("small").ok());
  EXPECT_EQ(Get("far too large")->file->Size().value(), 13U);
  ASSERT_TRUE(Get("small").ok());
  EXPECT_EQ(builds_, 2);
}

TEST_F(ZipCacheTest, AFailedBuildIsTriedAgain) {
  EXPECT_FALSE(
      cache_.Get("a", [](const Path&) { return absl::DataLossError(""); })
          .ok());
  EXPECT_TRUE(Get("a").ok());
}

TEST_F(ZipCacheTest, BuildsEachZipOnceAndFewAtATime) {
  std::atomic<size_t> running = 0;
  std::latch asked(12);
  std::vector<std::jthread> askers;
  askers.reserve(12);
  for (int i = 0; i < 12; ++i) {
    askers.emplace_back([&, key = absl::StrCat(i % 6)] {
      asked.count_down();
      const auto zip = cache_.Get(key, [&](const Path& file) {
        ++builds_;
        EXPECT_LE(++running, ZipCache::kMaxBuilds);
        asked.wait();
        const absl::Status written = WriteFileDurably(file, key);
        --running;
        return written;
      });
      EXPECT_TRUE(zip.ok());
    });
  }
  askers.clear();
  EXPECT_EQ(builds_, 6);
}

TEST_F(ZipCacheTest, RefusesADownloadTooManyUntilOneEnds) {
  std::vector<ZipCache::Zip> held;
  while (held.size() < ZipCache::kMaxDownloads) held.push_back(*Get("a"));
  EXPECT_THAT(Get("a"),
              StatusIs(absl::StatusCode::kUnavailable, HasSubstr("32")));
  held.pop_back();
  EXPECT_TRUE(Get("a").ok());
}

}  // namespace
}  // namespace gfxdepot::server::web
