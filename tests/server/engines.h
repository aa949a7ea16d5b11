// Fixtures with servers on a real PostgreSQL and a real S3.

#ifndef GFXDEPOT_TESTS_SERVER_ENGINES_H_
#define GFXDEPOT_TESTS_SERVER_ENGINES_H_

#include <string>

#include "absl/strings/str_cat.h"
#include "base/digest.h"
#include "testing/postgres_server.h"
#include "testing/s3_server.h"
#include "testing/simulation/simulated_host.h"
#include "testing/simulation/test_library.h"
#include "tests/server/builds.h"

namespace gfxdepot::tests {

using ::gfxdepot::simulation::SimulatedHost;

inline constexpr size_t kBulk = 48'000'000;

inline PostgresServer& Postgres() {
  static PostgresServer server = PostgresServer::Start().value();
  return server;
}

inline S3Server& S3() {
  static S3Server server = S3Server::Start().value();
  return server;
}

inline EnvironmentChanges AwsVariables() {
  const auto variables = S3().environment();
  return {variables.begin(), variables.end()};
}

class Engines : public ::testing::Test {
 protected:
  static TestServer Start(const Arguments& flags,
                          EnvironmentChanges more = {}) {
    more.merge(AwsVariables());
    return TestServer::Start({.flags = flags, .environment = more}).value();
  }
  TestServer StartReplica(const EnvironmentChanges& more = {}) {
    return Start({"--db", db_, "--store", store_}, more);
  }

  const std::string db_ = Postgres().NewDatabase().value();
  const std::string store_ = S3().location(RandomHex(4));
  const TempFolder folder_ = TempFolder::Create().value();
};

class Replicas : public Engines {
 protected:
  Replicas() { std::filesystem::copy(a_.admin_token_file(), b_.data()); }

  // For a client that knows both, and waits for them.
  Arguments OnBoth(Arguments command, const std::string& first) const {
    command.insert(command.end(), {"--server", first, "--server", b_.address(),
                                   "--retry-time", "2m"});
    return command;
  }

  std::string Release(int number) {
    const Path pack = folder_.path() / absl::StrCat("release", number);
    EXPECT_OK(simulation::WriteTestLibrary(pack, {.release = number}));
    return pack;
  }

  static Path RootOf(const SimulatedHost& host) {
    return host.sysfs_root().parent_path() / "root";
  }

  ProcessOptions On(const SimulatedHost& host, const std::string& verb) {
    return Gfxdepot(OnBoth({verb, "--root", RootOf(host), "--sysfs-root",
                            host.sysfs_root(), "--host-name",
                            ShortId(Digest::Of(RootOf(host).string()).hex())},
                           a_.address()),
                    b_.environment(host.environment()));
  }

  // Syncs, and returns whether the host then has the second release.
  bool SyncsToSecond(const SimulatedHost& host) {
    EXPECT_THAT(RunProcess(On(host, "sync")).value(), ExitsWith(0));
    return Exists(RootOf(host) / "rocblas/current/lib/librocblas.so.0.2");
  }

  TestServer a_ = StartReplica();
  TestServer b_ = StartReplica();
};

}  // namespace gfxdepot::tests

#endif  // GFXDEPOT_TESTS_SERVER_ENGINES_H_
