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
#include "store/s3_settings.h"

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
      signature_ = request.get_header_value("Authorization");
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

  static std::string Error(const std::string& code) {
    return "<Error><Code>" + code + "</Code></Error>";
  }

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
    EXPECT_THAT(store.Get({kPiece, Digest::Of(content)}),
                IsOkAndHolds(usual_.body));
    return !requests_.empty();
  }

  const Key key_ = {kPiece, Digest::Of("a")};
  const Path cache_ = NewFolder();
  absl::Mutex mutex_;
  std::deque<Reply> script_;
  Reply usual_ = {200, Compress("a")};
  std::vector<std::string> requests_;
  std::string signature_;
  httplib::Server server_;
  std::jthread thread_;
};

TEST_F(ScriptedS3Test, RetriesThenFailsFastThenRecovers) {
  const auto store = Open();
  script_ = {{503, ""}, {500, ""}};
  EXPECT_OK(store->Get(key_));
  usual_ = {502, ""};
  EXPECT_THAT(store->Get(key_), StatusIs(kUnavailable));
  requests_.clear();
  EXPECT_THAT(store->Get(key_), StatusIs(kUnavailable));
  EXPECT_THAT(requests_, SizeIs(1));
  usual_ = {200, kFormatText};
  EXPECT_OK(store->Check());
}

// Six failures outlast the patience that a server's error gets.
TEST_F(ScriptedS3Test, RidesOutThrottlingAndForUpkeepAnOutage) {
  const auto store = Open();
  script_.assign(6, {503, Error("SlowDown")});
  EXPECT_OK(store->Get(key_));
  script_.assign(6, {502, ""});
  EXPECT_OK(store->ForUpkeep().Get(key_));
  usual_ = {502, ""};
  store->StopWaiting();
  EXPECT_THAT(store->ForUpkeep().Get(key_), StatusIs(kUnavailable));
}

TEST_F(ScriptedS3Test, OnlyNoSuchKeyMeansThatABlobIsMissing) {
  const auto store = Open();
  for (const Reply& reply : std::vector<Reply>{{404, Error("NoSuchBucket")},
                                               {403, Error("AccessDenied")},
                                               {400, Error("ExpiredToken")},
                                               {301, ""},
                                               {404, "404 page not found"}}) {
    usual_ = reply;
    EXPECT_THAT(store->Get(key_), StatusIs(kUnavailable)) << reply.body;
    EXPECT_THAT(store->Owner(), StatusIs(kUnavailable)) << reply.body;
  }
  usual_ = {400, Error("ExpiredToken")};
  EXPECT_THAT(store->Missing({key_}),
              StatusIs(kUnavailable, HasSubstr("ExpiredToken")));
  EXPECT_THAT(OpenStore("s3://bucket/p"), StatusIs(kFailedPrecondition));
  usual_ = {404, Error("NoSuchKey")};
  EXPECT_THAT(store->Get(key_), StatusIs(kNotFound));
}

TEST_F(ScriptedS3Test, ADeleteIsInDoubtUnlessEachTryHadASureAnswer) {
  const auto store = Open();
  const auto in_doubt = [&](std::deque<Reply> replies) {
    script_ = std::move(replies);
    return !store->Delete({key_}).value().empty();
  };
  const Reply done = {204, ""};
  const Reply gone = {404, ""};
  EXPECT_FALSE(in_doubt({done, gone}));
  EXPECT_FALSE(in_doubt({{503, Error("SlowDown")}, done, gone}));
  EXPECT_TRUE(in_doubt({{504, ""}, done, gone}));
  EXPECT_TRUE(in_doubt({{503, "no healthy upstream"}, done, gone}));
  EXPECT_TRUE(in_doubt({done, {200, "still there"}}));
}

TEST_F(ScriptedS3Test, TakesRenewedCredentialsFromAFileOrAProcess) {
  unsetenv("AWS_ACCESS_KEY_ID");
  unsetenv("AWS_SECRET_ACCESS_KEY");
  const Path file = NewFolder();
  setenv("AWS_SHARED_CREDENTIALS_FILE", file.string().c_str(), 1);
  setenv("AWS_PROFILE", "depot", 1);
  const auto save = [&](const std::string& lines) {
    ASSERT_OK(WriteFileDurably(
        file,
        "\xEF\xBB\xBF[default]\r\naws_access_key_id=other\r\n\r\n"
        "[ depot ]\r\n# a note\r\n" +
            lines));
  };
  const std::string first =
      "aws_access_key_id = first\r\nAWS_SECRET_ACCESS_KEY = s\r\n";
  for (const std::string renewed :
       {"aws_access_key_id = second\naws_secret_access_key = s\n",
        R"(credential_process = echo '{"Version": 1, "AccessKeyId": "second",)"
        R"( "SecretAccessKey": "s", "Expiration": "2100-01-01T00:00:00Z"}')"}) {
    save(first);
    const auto store = Open();
    EXPECT_THAT(signature_, HasSubstr("Credential=first/"));
    save(renewed);
    script_ = {{400, Error("ExpiredToken")}};
    EXPECT_OK(store->Get(key_));
    EXPECT_THAT(signature_, HasSubstr("Credential=second/"));
  }
  save("credential_process = false");
  EXPECT_THAT(OpenStore("s3://bucket/p"),
              StatusIs(kInvalidArgument, HasSubstr("credential_process")));
  unsetenv("AWS_SHARED_CREDENTIALS_FILE");
  unsetenv("AWS_PROFILE");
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
           key_.Name() + "</Key><Size>7</Size></Contents></ListBucketResult>"},
      {200, "<html>Welcome</html>"}};
  std::vector<uint64_t> sizes;
  const Store::Visitor visit = [&](const Key&, uint64_t size) {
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
    ASSERT_OK(pool.Submit([&] { return store->Get(key_).status(); }));
  }
  ASSERT_OK(pool.Wait());
  EXPECT_THAT(requests_, SizeIs(1));
  EXPECT_TRUE(ReadsOrigin(store->ForUpkeep(), "a"));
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
  ASSERT_OK(store->Get(key_));
  EXPECT_TRUE(ReadsOrigin(*store, "a"));
  std::fstream(cache_ / ListFolder(cache_)->front()) << "rot";
  EXPECT_TRUE(ReadsOrigin(*store, "a"));
  EXPECT_FALSE(ReadsOrigin(*store, "a"));
  ASSERT_OK(store->Delete({key_}));
  EXPECT_THAT(ListFolder(cache_), IsOkAndHolds(IsEmpty()));
}

}  // namespace
}  // namespace gfxdepot::store
