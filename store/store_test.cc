// The folder store, the cache, and the replies that a healthy S3 never gives.

#include <httplib.h>

#include <cstdlib>
#include <deque>
#include <fstream>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "base/compression.h"
#include "base/worker_pool.h"
#include "store/contract.h"
#include "store/layout.h"
#include "store/open.h"
#include "store/s3_client.h"

namespace gfxdepot::store {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using enum absl::StatusCode;
using enum BlobKind;

std::string NewFolder() { return ::testing::TempDir() + RandomHex(6); }

INSTANTIATE_TEST_SUITE_P(Folder, StoreContract, ::testing::Values(&NewFolder));

TEST(FolderStoreTest, RefusesANewerFormatUntouched) {
  const Path folder = NewFolder();
  ASSERT_OK(MakeFolders(folder));
  ASSERT_OK(WriteFileDurably(folder / "format", "gfxdepot-store 2\n"));
  EXPECT_EQ(ReasonOf(OpenStore(folder.string()).status()), "NEWER_FORMAT");
  EXPECT_THAT(ListFolder(folder), IsOkAndHolds(ElementsAre("format")));
}

TEST(FolderStoreTest, RemovesOnlyOldDrafts) {
  const Path folder = NewFolder();
  ASSERT_OK_AND_ASSIGN(const auto store, OpenStore(folder.string()));
  ASSERT_OK(WriteFileDurably(folder / "drafts/left", "x"));
  ASSERT_OK(store->RemoveDrafts(absl::UnixEpoch()));
  EXPECT_TRUE(Exists(folder / "drafts/left"));
  ASSERT_OK(store->RemoveDrafts(absl::InfiniteFuture()));
  EXPECT_FALSE(Exists(folder / "drafts/left"));
}

TEST(FolderStoreTest, IsUnavailableWhenItsFolderIsGone) {
  const Path folder = NewFolder();
  ASSERT_OK_AND_ASSIGN(const auto store, OpenStore(folder.string()));
  ASSERT_OK(RemoveTree(folder));
  EXPECT_THAT(store->Check(), StatusIs(kUnavailable));
}

// A loopback server that gives scripted replies, and `usual_` after those.
class ScriptedS3Test : public ::testing::Test {
 protected:
  struct Reply {
    int status;
    std::string body;
  };

  ScriptedS3Test() {
    const auto answer = [this](const httplib::Request& request,
                               httplib::Response& response) {
      const absl::MutexLock lock(&mutex_);
      requests_.push_back(request.target);
      const Reply reply = script_.empty() ? usual_ : script_.front();
      if (!script_.empty()) script_.pop_front();
      response.status = reply.status;
      response.body = reply.body;
    };
    server_.Get(".*", answer).Delete(".*", answer).set_keep_alive_max_count(1);
    const int port = server_.bind_to_any_port("127.0.0.1");
    thread_ = std::jthread([this] { server_.listen_after_bind(); });
    while (!server_.is_running()) std::this_thread::yield();
    setenv("AWS_ENDPOINT_URL_S3",
           absl::StrCat("http://127.0.0.1:", port, "/").c_str(), 1);
    setenv("AWS_ACCESS_KEY_ID", "key", 1);
    setenv("AWS_SECRET_ACCESS_KEY", "secret", 1);
  }
  ~ScriptedS3Test() override { server_.stop(); }

  std::unique_ptr<Store> Open(const StoreOptions& options = {}) {
    script_ = {{200, kFormatText}};
    auto store = OpenStore("s3://bucket/p", options).value();
    requests_.clear();
    return store;
  }

  // Whether reading `content` took a request.
  bool ReadsOrigin(Store& store, const std::string& content) {
    usual_ = {200, Compress(content)};
    requests_.clear();
    EXPECT_THAT(store.Get(kPiece, Digest::Of(content)),
                IsOkAndHolds(usual_.body));
    return !requests_.empty();
  }

  const Digest digest_ = Digest::Of("a");
  const Path cache_ = NewFolder();
  absl::Mutex mutex_;
  std::deque<Reply> script_;
  Reply usual_ = {200, Compress("a")};
  std::vector<std::string> requests_;
  httplib::Server server_;
  std::jthread thread_;
};

TEST_F(ScriptedS3Test, RetriesThenFailsFastThenRecovers) {
  const auto store = Open();
  script_ = {{503, ""}, {500, ""}};
  EXPECT_OK(store->Get(kPiece, digest_));
  usual_ = {503, ""};
  EXPECT_THAT(store->Get(kPiece, digest_), StatusIs(kUnavailable));
  requests_.clear();
  EXPECT_THAT(store->Get(kPiece, digest_), StatusIs(kUnavailable));
  EXPECT_THAT(requests_, SizeIs(1));
  usual_ = {200, kFormatText};
  EXPECT_OK(store->Check());
}

TEST_F(ScriptedS3Test, AMissingBucketOrRightIsNotAMissingBlob) {
  const auto store = Open();
  script_ = {{404, "<Error><Code>NoSuchBucket</Code></Error>"}, {403, ""}};
  EXPECT_THAT(store->Get(kPiece, digest_),
              StatusIs(kFailedPrecondition, HasSubstr("NoSuchBucket")));
  EXPECT_THAT(store->Missing(kPiece, {digest_}), StatusIs(kFailedPrecondition));
}

TEST_F(ScriptedS3Test, ListsPastAnEmptyPageAndSkipsStrangeKeys) {
  const auto store = Open();
  script_ = {
      {200,
       "<ListBucketResult><IsTruncated>true</IsTruncated><NextContinuationToken"
       ">a+/=&amp;</NextContinuationToken></ListBucketResult>"},
      {200,
       "<ListBucketResult><Contents><Key>p/pieces/notes</Key></Contents>"
       "<Contents><Key>p/" +
           BlobName(kPiece, digest_) +
           "</Key><Size>7</Size></Contents></ListBucketResult>"},
      {200, "<html>Welcome</html>"}};
  std::vector<uint64_t> sizes;
  const Store::Visitor visit = [&](const Digest&, uint64_t size) {
    sizes.push_back(size);
    return absl::OkStatus();
  };
  ASSERT_OK(store->List(kPiece, visit));
  EXPECT_THAT(sizes, ElementsAre(7));
  EXPECT_EQ(requests_.back(),
            "/bucket/?continuation-token=a%2B%2F%3D%26&list-type=2&prefix=p%"
            "2Fpieces%2F");
  EXPECT_THAT(store->List(kPiece, visit), StatusIs(kInternal));
}

// Settings only; nothing is sent.
TEST_F(ScriptedS3Test, ReadsLocationsAndVariables) {
  unsetenv("AWS_ENDPOINT_URL_S3");
  unsetenv("AWS_ENDPOINT_URL");
  setenv("AWS_REGION", "eu-west-1", 1);
  ASSERT_OK_AND_ASSIGN(S3Settings settings, S3Settings::For("s3://b/x/y/"));
  EXPECT_EQ(settings.bucket_url, "https://b.s3.eu-west-1.amazonaws.com");
  EXPECT_EQ(settings.prefix, "x/y/");
  ASSERT_OK_AND_ASSIGN(settings, S3Settings::For("s3://a.b"));
  EXPECT_EQ(settings.bucket_url, "https://s3.eu-west-1.amazonaws.com/a.b");
  EXPECT_EQ(settings.prefix, "");
  for (const char* wrong : {"s3://", "gs://b", "s3://b/../c", "s3://u@b/c"}) {
    EXPECT_THAT(S3Settings::For(wrong), StatusIs(kInvalidArgument)) << wrong;
  }
  unsetenv("AWS_SECRET_ACCESS_KEY");
  EXPECT_THAT(S3Settings::For("s3://b"),
              StatusIs(kInvalidArgument, HasSubstr("AWS_SECRET_ACCESS_KEY")));
}

using CacheTest = ScriptedS3Test;

TEST_F(CacheTest, ManyReadersAndARestartCauseOneRead) {
  const auto store = Open({.cache_folder = cache_});
  WorkerPool pool(16, 16);
  for (int i = 0; i < 64; ++i) {
    ASSERT_OK(
        pool.Submit([&] { return store->Get(kPiece, digest_).status(); }));
  }
  ASSERT_OK(pool.Wait());
  EXPECT_THAT(requests_, SizeIs(1));
  EXPECT_TRUE(ReadsOrigin(store->Uncached(), "a"));
  EXPECT_FALSE(ReadsOrigin(*Open({.cache_folder = cache_}), "a"));
}

TEST_F(CacheTest, EvictsWhatWasUsedLongestAgo) {
  const auto store = Open(
      {.cache_folder = cache_, .cache_bytes = 2 * (Compress("a").size() + 8)});
  for (const char* content : {"a", "b", "a", "c"}) ReadsOrigin(*store, content);
  EXPECT_THAT(ListFolder(cache_), IsOkAndHolds(SizeIs(2)));
  EXPECT_FALSE(ReadsOrigin(*store, "a"));
  EXPECT_TRUE(ReadsOrigin(*store, "b"));
}

TEST_F(CacheTest, KeepsNoDamagedBlobAndServesNoDamagedCopy) {
  const auto store = Open({.cache_folder = cache_});
  script_ = {{200, Compress("damaged")}};
  ASSERT_OK(store->Get(kPiece, digest_));
  EXPECT_TRUE(ReadsOrigin(*store, "a"));
  std::fstream(cache_ / ListFolder(cache_)->front()) << "rot";
  EXPECT_TRUE(ReadsOrigin(*store, "a"));
  EXPECT_FALSE(ReadsOrigin(*store, "a"));
  ASSERT_OK(store->Delete(kPiece, {digest_}));
  EXPECT_THAT(ListFolder(cache_), IsOkAndHolds(IsEmpty()));
}

}  // namespace
}  // namespace gfxdepot::store
