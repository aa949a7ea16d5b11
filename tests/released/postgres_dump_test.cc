#include "testing/postgres_server.h"
#include "tests/released/released.h"

namespace gfxdepot::tests {
namespace {

TEST_P(Released, PostgresDumpOpensWhole) {
  ASSERT_OK_AND_ASSIGN(PostgresServer postgres, PostgresServer::Start());
  ASSERT_OK_AND_ASSIGN(const std::string url, postgres.NewDatabase());
  ASSERT_THAT(
      RunProcess({.arguments = {"psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1",
                                "--file", In("postgres/dump.sql"), url}}),
      IsOkAndHolds(ExitsWith(0)));
  const TestServer server =
      Serve("replica", {"--db", url, "--store", In("postgres/store")});
  ExpectWhole(server);
  EXPECT_THAT(server.Run({"upload", In("builds/rocblas=0.1"), "--name", "new"}),
              ExitsWith(0));
}

INSTANTIATE_TEST_SUITE_P(Each, Released, ::testing::ValuesIn(kReleases));

}  // namespace
}  // namespace gfxdepot::tests
