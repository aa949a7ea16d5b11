// The catalog's queries, on a real SQLite file. server/contract holds both
// engines to the same behaviour.

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "db/audit.h"
#include "db/counters.h"
#include "db/hosts.h"
#include "db/schema.h"
#include "db/tokens.h"
#include "db/uploads.h"
#include "os/file.h"
#include "testing/matchers.h"
#include "testing/text_proto.h"

namespace gfxdepot::db {
namespace {

using absl::StatusCode;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Property;
using ::testing::SizeIs;

constexpr absl::Time At(int64_t second) {
  return absl::FromUnixSeconds(second);
}

class Queries : public ::testing::Test {
 protected:
  std::string NewCatalog(const std::string& name) const {
    std::string file = (folder_.path() / name).string();
    EXPECT_OK(OpenCatalog(file));
    return file;
  }

  HostRow Report(const std::string& name, const std::string& target,
                 int64_t second, const std::string& more = "") {
    const v1::HostReport report =
        Text("channel: 'stable' profile { devices { target: '" + target +
             "' } }" + more);
    v1::CohortTraits traits;
    traits.set_channel("stable");
    *traits.mutable_profile() = report.profile();
    return SaveHost(sql_, name, FindLastWord(sql_, name).value(), report,
                    traits, At(second))
        .value();
  }

  // The live hosts of each cohort.
  std::vector<int64_t> LiveCounts() {
    std::vector<int64_t> counts;
    const auto cohorts = LoadCohorts(sql_, "stable").value();
    counts.reserve(cohorts.size());
    for (const v1::Cohort& cohort : cohorts) {
      counts.push_back(cohort.live_hosts());
    }
    std::ranges::sort(counts);
    return counts;
  }

  const TempFolder folder_ = TempFolder::Create().value();
  const std::string file_ = NewCatalog("catalog.db");
  const std::unique_ptr<Sql> connection_ = ConnectToSqlite(file_).value();
  Sql& sql_ = *connection_;
};

TEST_F(Queries, MigrationsRunOnceAndANewerCatalogIsLeftAlone) {
  const int64_t version = ReadCounter(sql_, Counter::kSchemaVersion).value();
  EXPECT_GE(version, 1);
  ASSERT_OK(OpenCatalog(file_));
  EXPECT_THAT(Advance(sql_, Counter::kSchemaVersion),
              IsOkAndHolds(version + 1));
  EXPECT_EQ(ReasonOf(OpenCatalog(file_).status()), "NEWER_FORMAT");
  EXPECT_THAT(ReadCounter(sql_, Counter::kSchemaVersion),
              IsOkAndHolds(version + 1));
}

TEST_F(Queries, ACopyHasAllRowsButThoseOfUploads) {
  const std::string id = EnsureIdentity(sql_).value().id;
  for (int i = 0; i < 201; ++i) ASSERT_OK(Audit(sql_, {"me", "did"}, At(i)));
  Report("one", "gfx1030", 1);
  ASSERT_OK(OpenUpload(sql_, "open", /*claims_all=*/true, At(9)));
  const auto copy = ConnectToSqlite(NewCatalog("copy.db")).value();
  ASSERT_OK(EnsureIdentity(*copy));
  ASSERT_OK(CopyCatalog(sql_, *copy));
  EXPECT_EQ(EnsureIdentity(*copy).value().id, id);
  EXPECT_THAT(ListAuditEvents(*copy, INT64_MAX, 999),
              IsOkAndHolds(SizeIs(201)));
  EXPECT_OK(LoadHost(*copy, "one"));
  EXPECT_FALSE(ClaimsSince(*copy, 0).value().all);
}

TEST_F(Queries, CountersRiseEachByItself) {
  EXPECT_THAT(ReadCounter(sql_, Counter::kTurns), IsOkAndHolds(0));
  EXPECT_THAT(Advance(sql_, Counter::kTurns), IsOkAndHolds(1));
  EXPECT_THAT(Advance(sql_, Counter::kTurns), IsOkAndHolds(2));
  EXPECT_THAT(Advance(sql_, Counter::kCohorts), IsOkAndHolds(1));
  EXPECT_EQ(ReadVersions(sql_).value(), (Versions{.turns = 2, .cohorts = 1}));
}

TEST_F(Queries, AuditEventsArePagedNewestFirst) {
  for (const char* action : {"a", "b", "c"}) {
    ASSERT_OK(Audit(sql_, {"me", action}, At(1)));
  }
  const auto did = [](const char* action) {
    return Property(&v1::AuditEvent::action, action);
  };
  const auto page = ListAuditEvents(sql_, INT64_MAX, 2).value();
  ASSERT_THAT(page, ElementsAre(did("c"), did("b")));
  EXPECT_THAT(ListAuditEvents(sql_, page[1].id(), 2).value(),
              ElementsAre(did("a")));
}

TEST_F(Queries, TokensAndCredentialsAreKeptApart) {
  v1::Token token = Text("name: 'ci' role: ROLE_READER");
  ASSERT_OK(AddToken(sql_, Digest::Of("1"), token));
  ASSERT_OK(AddToken(sql_, Digest::Of("2"), Text("name: 'ci' host: 'one'")));
  EXPECT_FALSE(AddToken(sql_, Digest::Of("3"), token).ok());
  EXPECT_THAT(ListTokens(sql_, "", 9), IsOkAndHolds(SizeIs(1)));
  EXPECT_THAT(ListTokens(sql_, "ci", 9), IsOkAndHolds(IsEmpty()));
  EXPECT_THAT(CredentialsOf(sql_, ""), IsOkAndHolds(IsEmpty()));

  token.set_role(v1::ROLE_ADMIN);
  ASSERT_OK(UpdateToken(sql_, token));
  EXPECT_EQ(FindTokenBySecret(sql_, Digest::Of("1")).value().value().role(),
            v1::ROLE_ADMIN);
  ASSERT_OK(RemoveToken(sql_, token));
  EXPECT_FALSE(FindToken(sql_, "ci").value());
  EXPECT_THAT(CredentialsOf(sql_, "one"), IsOkAndHolds(SizeIs(1)));
  EXPECT_EQ(ReadVersions(sql_).value().tokens, 2);
}

TEST_F(Queries, ClaimsStandUntilTheirUploadIsClosed) {
  const Digest first = Digest::Of("1");
  const Digest second = Digest::Of("2");
  ASSERT_OK(OpenUpload(sql_, "u", /*claims_all=*/false, At(10)));
  ASSERT_OK(RenewUpload(sql_, "u", {first}, At(10)));
  const int64_t between = ReadCounter(sql_, Counter::kSequence).value();
  ASSERT_OK(RenewUpload(sql_, "u", {second}, At(20)));
  ASSERT_OK(CloseExpiredUploads(sql_, At(19)));
  EXPECT_THAT(ClaimsSince(sql_, 0).value().digests, ElementsAre(first, second));
  EXPECT_THAT(ClaimsSince(sql_, between).value().digests, ElementsAre(second));

  ASSERT_OK(CloseExpiredUploads(sql_, At(20)));
  EXPECT_THAT(ClaimsSince(sql_, 0).value().digests, IsEmpty());
  EXPECT_EQ(ReasonOf(RenewUpload(sql_, "u", {}, At(30))), "UPLOAD_CLOSED");
}

TEST_F(Queries, CohortsCountTheirLiveHosts) {
  Report("one", "gfx1030", 10);
  Report("two", "gfx1030", 20);
  const HostRow three = Report("three", "gfx906", 20);
  EXPECT_THAT(LiveCounts(), ElementsAre(1, 2));
  ASSERT_OK(UpdateLiveness(sql_, At(15)));
  EXPECT_THAT(LiveCounts(), ElementsAre(1, 1));
  ASSERT_OK(MarkSeen(sql_, {"one"}, At(30)));
  ASSERT_OK(UpdateLiveness(sql_, At(15)));
  ASSERT_OK(RemoveRoot(sql_, Text("name: 'three' host: 'three'"), At(30)));
  EXPECT_THAT(LiveCounts(), ElementsAre(2));
  EXPECT_THAT(LoadTraits(sql_, three.cohort_id),
              StatusIs(StatusCode::kNotFound));
  Report("two", "gfx906", 40);
  EXPECT_THAT(LiveCounts(), ElementsAre(1, 1));
}

TEST_F(Queries, AResultJoinsTheHistoryOnce) {
  Report("one", "gfx1030", 1);
  for (const std::string version : {"1", "2", "1"}) {
    const v1::ValidationResult result = Text("version: '" + version + "'");
    ASSERT_OK(ExtendHistory(sql_, "one", {result}));
  }
  EXPECT_THAT(LoadHistory(sql_, "one").value(),
              ElementsAre(Property(&v1::ValidationResult::version, "2"),
                          Property(&v1::ValidationResult::version, "1")));
}

TEST_F(Queries, HostsAreFoundByAllThatIsAsked) {
  const std::string rack = "labels { key: 'rack' value: '7' }";
  Report("a", "gfx90a:xnack-", 10, rack);
  Report("b", "gfx90a", 20);
  const HostRow c = Report("c", "gfx1030", 30, rack);
  const auto find = [&](const HostFilter& filter, const char* after = "") {
    return FindHostNames(sql_, filter, after, 2).value();
  };
  HostFilter filter;
  EXPECT_THAT(find(filter), ElementsAre("a", "b"));
  EXPECT_THAT(find(filter, "b"), ElementsAre("c"));
  filter.labels = {"rack=7"};
  EXPECT_THAT(find(filter), ElementsAre("a", "c"));
  filter.processor = "gfx90a";
  EXPECT_THAT(find(filter), ElementsAre("a"));
  filter.seen_since = At(11);
  EXPECT_THAT(find(filter), IsEmpty());
  filter = {};
  filter.cohort_ids = std::set{c.cohort_id};
  EXPECT_THAT(find(filter), ElementsAre("c"));
}

}  // namespace
}  // namespace gfxdepot::db
