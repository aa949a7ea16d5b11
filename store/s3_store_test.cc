// The S3 store against a real server.

#include <cstdlib>

#include "store/contract.h"
#include "store/open.h"
#include "store/s3_client.h"
#include "testing/s3_server.h"

namespace gfxdepot::store {
namespace {

using ::testing::HasSubstr;

S3Server& Server() {
  static S3Server server = S3Server::Start().value();
  return server;
}

// With characters that a signed path and a signed query must escape.
std::string NewLocation() {
  for (const auto& [name, value] : Server().environment()) {
    setenv(name.c_str(), value.c_str(), 1);
  }
  return Server().location("a b+c=d&é/" + RandomHex(4));
}

INSTANTIATE_TEST_SUITE_P(S3, StoreContract, ::testing::Values(&NewLocation));

TEST(S3StoreTest, TheServerChecksSignatures) {
  const std::string location = NewLocation();
  setenv("AWS_SECRET_ACCESS_KEY", "wrong", 1);
  EXPECT_THAT(OpenStore(location),
              StatusIs(absl::StatusCode::kFailedPrecondition,
                       HasSubstr("SignatureDoesNotMatch")));
}

TEST(S3StoreTest, RefusesANewerFormatUntouched) {
  ASSERT_OK_AND_ASSIGN(const auto settings, S3Settings::For(NewLocation()));
  S3Client client(settings);
  const std::string key = settings.prefix + "format";
  ASSERT_OK(client.Send({.method = S3Request::Method::kPut,
                         .key = key,
                         .body = "gfxdepot-store 2\n"}));
  EXPECT_EQ(ReasonOf(OpenS3Store(settings).status()), "NEWER_FORMAT");
  EXPECT_EQ(client.Send({.key = key}).value().body, "gfxdepot-store 2\n");
}

TEST(S3StoreTest, IsUnavailableWhileTheServerIsDownAndThenRecovers) {
  ASSERT_OK_AND_ASSIGN(const auto store, OpenStore(NewLocation()));
  const Key key = {BlobKind::kPiece, Digest::Of("a")};
  ASSERT_OK(store->Put({{key, "frame"}}));
  Server().Stop();
  const auto unavailable = StatusIs(absl::StatusCode::kUnavailable);
  EXPECT_THAT(store->Check(), unavailable);
  EXPECT_THAT(store->Missing({key}), unavailable);
  ASSERT_OK(Server().Restart());
  EXPECT_OK(store->Check());
  EXPECT_THAT(store->Get(key), IsOkAndHolds("frame"));
}

}  // namespace
}  // namespace gfxdepot::store
