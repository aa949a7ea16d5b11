#include <thread>

#include "base/status.h"
#include "db/counters.h"
#include "db/schema.h"
#include "db/uploads.h"
#include "server/access/access_handlers.h"
#include "server/access/identity.h"
#include "server/contract/deployment.h"
#include "server/fleet/fleet_handlers.h"
#include "testing/text_proto.h"

namespace gfxdepot::server {
namespace {

using ::absl::StatusCode;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

using Catalog = Deployment;

absl::StatusOr<int64_t> ReadSequence(db::Sql& sql) {
  return db::ReadCounter(sql, db::Counter::kSequence);
}

// Writes share commits, so a failing one must not take its neighbours along.
TEST_F(Catalog, ConcurrentWritesStandOrFallAlone) {
  const auto replica = NewReplica();
  const int64_t start = backend_->catalog().Read(ReadSequence).value();
  const auto write = [](db::Database& catalog, bool fail) {
    for (int i = 0; i < 10; ++i) {
      const absl::Status status = catalog.Write([&](db::Sql& sql) {
        RETURN_IF_ERROR(db::Advance(sql, db::Counter::kSequence).status());
        return sql.Run(fail ? "SELECT * FROM nowhere" : "SELECT 1");
      });
      EXPECT_EQ(status.ok(), !fail) << status;
    }
  };
  {
    std::vector<std::jthread> threads(8);
    for (int i = 0; i < 8; ++i) {
      Backend& backend = i < 4 ? *backend_ : *replica;
      threads[i] = std::jthread(write, std::ref(backend.catalog()), i % 2 == 1);
    }
  }
  EXPECT_THAT(replica->catalog().Read(ReadSequence), IsOkAndHolds(start + 40));
}

TEST_F(Catalog, AReadSeesOneUnchangingState) {
  ASSERT_OK(backend_->catalog().Read([&](db::Sql& sql) {
    const auto before = ReadSequence(sql);
    Upload("1", {"gfx906"});
    EXPECT_EQ(ReadSequence(sql), before);
    return before;
  }));
}

TEST_F(Catalog, TransactionsPastTheCapWaitAndThenSaySo) {
  db::Database one(catalog_, {.connections = 1, .deadline = absl::Seconds(1)});
  EXPECT_THAT(
      one.Read([&](db::Sql&) { return one.Read(ReadSequence); }),
      StatusIs(StatusCode::kUnavailable, HasSubstr("--db-connections")));
  db::Database two(catalog_, {.connections = 2});
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] { EXPECT_OK(two.Read(ReadSequence)); });
  }
}

TEST_F(Catalog, ValuesComeBackUnchanged) {
  const std::vector<db::Value> values = {
      INT64_MIN, std::string("it's ü $1"), std::string(),
      db::RawBytes{std::string("\0\xff", 2)}, db::RawBytes{}};
  const auto rows = backend_->catalog().Read([&](db::Sql& sql) {
    return sql.Query("SELECT $1, $2, $3, $4, $5", values);
  });
  EXPECT_TRUE(rows.value().at(0).values() == values);
}

TEST_F(Catalog, ReplicasThatStartTogetherMigrateOnce) {
  const TempFolder folder = TempFolder::Create().value();
  const std::string location = NewCatalog(folder.path());
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] { EXPECT_OK(db::OpenCatalog(location)); });
  }
}

TEST_F(Catalog, ANewerFormatIsRefusedUntouched) {
  const auto advance = [](db::Sql& sql) {
    return db::Advance(sql, db::Counter::kSchemaVersion);
  };
  const int64_t newer = backend_->catalog().Write(advance).value();
  EXPECT_THAT(db::OpenCatalog(catalog_),
              StatusIs(StatusCode::kFailedPrecondition, HasSubstr("upgrade")));
  EXPECT_THAT(backend_->catalog().Write(advance), IsOkAndHolds(newer + 1));
}

TEST_F(Catalog, ClaimsLastAsLongAsTheirUpload) {
  const Digest digest = Digest::Of("piece");
  ASSERT_OK(backend_->catalog().Write([&](db::Sql& sql) {
    EXPECT_OK(db::OpenUpload(sql, "up", false, now_));
    EXPECT_OK(db::RenewUpload(sql, "up", {digest}, now_ + absl::Minutes(1)));
    EXPECT_OK(db::CloseExpiredUploads(sql, now_));
    EXPECT_THAT(db::ClaimsSince(sql, 0)->digests, ElementsAre(digest));
    EXPECT_OK(db::CloseExpiredUploads(sql, now_ + absl::Minutes(1)));
    EXPECT_THAT(db::ClaimsSince(sql, 0)->digests, ElementsAre());
    EXPECT_EQ(ReasonOf(db::RenewUpload(sql, "up", {}, now_)), "UPLOAD_CLOSED");
    return absl::OkStatus();
  }));
}

TEST_F(Catalog, ACopyServesTheSameHostsAndTokens) {
  Upload("1", {"gfx906"});
  TestHost host = NewHost("vega", "gfx906", "lab");
  Sync(host);
  const std::string before =
      GetHost(Admin(), Text("name: 'vega'"))->DebugString();
  const TempFolder folder = TempFolder::Create().value();
  auto copy = db::OpenCatalog(NewCatalog(folder.path())).value();
  ASSERT_OK(backend_->catalog().Read([&](db::Sql& from) {
    return copy->Write([&](db::Sql& to) { return db::CopyCatalog(from, to); });
  }));
  backend_ = std::make_unique<Backend>(std::move(copy), nullptr, settings_);
  EXPECT_EQ(GetHost(Admin(), Text("name: 'vega'"))->DebugString(), before);
  EXPECT_EQ(Wanted(host), "1");
}

class Tokens : public Deployment {
 protected:
  Credentials Create(const std::string& request) {
    return {Digest::Of(CreateToken(Admin(), Text(request)).value().secret()),
            ""};
  }
  std::string Refusal(const Credentials& credentials) {
    return ReasonOf(Authorize(*backend_, credentials, Access::kRead).status());
  }
};

TEST_F(Tokens, EndWhenTheyExpire) {
  const Credentials ci =
      Create("token { name: 'ci' role: ROLE_READER } lifetime_seconds: 60");
  EXPECT_EQ(Refusal(ci), "OK");
  now_ += absl::Minutes(1);
  EXPECT_EQ(Refusal(ci), "TOKEN_EXPIRED");
  ASSERT_OK(ExpireToken(Admin(), Text("name: 'ci' lifetime_seconds: 5")));
  EXPECT_EQ(Refusal(ci), "OK");
}

TEST_F(Tokens, AreRevokedOnEveryReplica) {
  const Credentials ci = Create("token { name: 'ci' role: ROLE_READER }");
  const auto replica = NewReplica();
  ASSERT_OK(Authorize(*replica, ci, Access::kRead));
  ASSERT_OK(RevokeToken(Admin(), Text("name: 'ci'")));
  EXPECT_EQ(ReasonOf(Authorize(*replica, ci, Access::kRead).status()),
            "TOKEN_UNKNOWN");
}

TEST_F(Tokens, AHostCannotTakeAnothersName) {
  NewHost("node1", "gfx906");
  v1::EnrollRequest request = Text("name: 'node1'");
  request.set_secret_digest(Digest::Of("mine").bytes());
  EXPECT_EQ(ReasonOf(Enroll(Admin(), request).status()), "NAME_TAKEN");
  request.set_allow_suffix(true);
  const std::string name = Enroll(Admin(), request)->name();
  EXPECT_THAT(name, HasSubstr("node1-"));
  EXPECT_EQ(Enroll(Admin(), request)->name(), name);
}

TEST_F(Tokens, EachHasItsOwnRateLimit) {
  const Credentials ci = Create("token { name: 'ci' role: ROLE_READER }");
  settings_.rate_limit = 2;
  Restart();
  EXPECT_THAT(std::vector({Refusal(ci), Refusal(ci), Refusal(ci)}),
              ElementsAre("OK", "OK", "RATE_LIMITED"));
  EXPECT_EQ(Refusal(admin_), "OK");
  now_ += absl::Seconds(1);
  EXPECT_EQ(Refusal(ci), "OK");
}

}  // namespace
}  // namespace gfxdepot::server
