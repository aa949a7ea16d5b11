// Servers on a real PostgreSQL and a real S3.

#include <list>

#include "proto/channels.pb.h"
#include "proto/upkeep.pb.h"
#include "tests/client/relay.h"
#include "tests/server/engines.h"
#include "tests/server/raw_call.h"

namespace gfxdepot::tests {
namespace {

TEST_F(Engines, EitherWorksWithoutTheOther) {
  for (const Arguments& flags :
       {Arguments{"--db", db_}, Arguments{"--store", store_}}) {
    const TestServer server = Start(flags);
    ASSERT_THAT(server.Run({"upload", Build("first")}), ExitsWith(0));
    EXPECT_TRUE(ServesWhole(server.environment(), "first"));
  }
}

TEST_F(Engines, AMigrationGoesOnAfterAFailureAndServesTheSame) {
  TestServer old = TestServer::Start().value();
  ASSERT_THAT(old.Run({"upload", Build("first")}), ExitsWith(0));
  ASSERT_THAT(old.Run({"upload", Build("bulk", kBulk)}), ExitsWith(0));
  old.Stop();
  const Arguments migrate = {"migrate", "--data",     old.data(), "--to-db",
                             db_,       "--to-store", store_,     "--json"};
  // The first run stops at a piece that is away for a moment.
  Path hidden;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(old.data() / "store")) {
    if (entry.is_regular_file() && entry.file_size() > 100'000) {
      hidden = entry.path();
    }
  }
  std::filesystem::rename(hidden, folder_.path() / "piece");
  ASSERT_THAT(RunGfxdepot(migrate, AwsVariables()), ExitsWith(7));
  std::filesystem::rename(folder_.path() / "piece", hidden);

  const auto report =
      OutputOf<v1::CopyReport>(RunGfxdepot(migrate, AwsVariables()));
  EXPECT_EQ(report.artifacts(), 2);
  EXPECT_LT(report.copied_blobs(), report.verified_blobs());
  const TestServer replica = StartReplica();
  std::filesystem::copy(old.admin_token_file(), replica.data());
  EXPECT_TRUE(ServesWhole(replica.environment(), "bulk"));
  EXPECT_THAT(replica.Run({"fsck"}), ExitsWith(0));
}

TEST_F(Replicas, CarryAnUploadWhileOneDiesAndPostgresRestarts) {
  ASSERT_THAT(a_.Run({"upload", Build("first")}), ExitsWith(0));
  ASSERT_OK_AND_ASSIGN(const auto relay, Relay::Start(a_.address()));
  relay->HoldAfter(kBulk / 2);
  ASSERT_OK_AND_ASSIGN(
      Process upload,
      Process::Start(
          Gfxdepot(OnBoth({"upload", Build("bulk", kBulk)}, relay->address()),
                   b_.environment())));
  ASSERT_TRUE(relay->AwaitHold()) << upload.Transcript();
  // The upload's pieces are claimed for every replica to see.
  EXPECT_THAT(b_.Run({"gc", "--json"}), ExitsWith(0, R"("freed_bytes": "0")"));
  a_.Kill();
  Postgres().Crash();
  relay->Cut();
  ASSERT_OK(upload.AwaitLine("PostgreSQL is unavailable"));
  ASSERT_OK(Postgres().Restart());
  ASSERT_THAT(upload.Wait(absl::Minutes(3)), ExitsWith(0));

  ASSERT_OK(Postgres().Restart());
  EXPECT_EQ(ArtifactNames(b_), "bulk first");
  EXPECT_TRUE(ServesWhole(b_.environment(), "bulk"));
  EXPECT_THAT(b_.Run({"fsck"}), ExitsWith(0));
}

TEST_F(Replicas, CarryARolloutWhileOneDiesAndPostgresRestarts) {
  ASSERT_THAT(a_.Run({"upload", Release(1)}), ExitsWith(0));
  std::list<SimulatedHost> hosts;
  for (int i = 0; i < 3; ++i) {
    ASSERT_FALSE(SyncsToSecond(
        hosts.emplace_back(SimulatedHost::Create({"gfx1030"}).value())));
  }
  ASSERT_THAT(a_.Run({"upload", Release(2)}), ExitsWith(0));
  ASSERT_TRUE(SyncsToSecond(hosts.front()));
  ASSERT_THAT(a_.Run({"rollout", "pause", "rocblas=0.2"}), ExitsWith(0));

  a_.Kill();
  ASSERT_OK(Postgres().Restart());
  EXPECT_FALSE(SyncsToSecond(hosts.back()));
  ASSERT_THAT(b_.Run({"rollout", "resume", "rocblas=0.2"}), ExitsWith(0));
  for (const SimulatedHost& host : hosts) EXPECT_TRUE(SyncsToSecond(host));
  const v1::Rollout rollout =
      OutputOf<v1::ListRolloutsResponse>(b_.Run({"rollout", "list", "--json"}))
          .rollouts(0);
  EXPECT_EQ(rollout.state(), v1::Rollout::COMPLETE);
  EXPECT_EQ(rollout.processors(0).passed(), 3);
}

TEST_F(Replicas, AnUploadToOneWakesAnAgentOnTheOther) {
  ASSERT_THAT(b_.Run({"upload", Release(1)}), ExitsWith(0));
  const SimulatedHost host = SimulatedHost::Create({"gfx1030"}).value();
  ASSERT_OK_AND_ASSIGN(Process agent, Process::Start(On(host, "agent")));
  ASSERT_OK(agent.AwaitLine("0.1 (proven"));
  ASSERT_THAT(b_.Run({"upload", Release(2)}), ExitsWith(0));
  EXPECT_OK(agent.AwaitLine("0.2 (proven"));
}

TEST_F(Replicas, MayCollectAtOnceBesideAnUpload) {
  ASSERT_THAT(a_.Run({"upload", Build("bulk", kBulk)}), ExitsWith(0));
  ASSERT_THAT(a_.Run({"artifact", "delete", "bulk"}), ExitsWith(0));
  std::list<Process> racers;
  const auto race = [&](const Arguments& command, const TestServer& server) {
    racers.push_back(
        Process::Start(Gfxdepot(command, server.environment())).value());
  };
  race({"upload", Build("bulk")}, a_);
  race({"gc"}, a_);
  race({"gc"}, b_);
  for (Process& racer : racers) EXPECT_THAT(racer.Wait(), ExitsWith(0));
  EXPECT_THAT(b_.Run({"fsck"}), ExitsWith(0));
  EXPECT_TRUE(ServesWhole(b_.environment(), "bulk"));
}

TEST_F(Replicas, SayWhenTheDatabaseIsDownAndRecover) {
  ASSERT_THAT(a_.Run({"upload", Release(1)}), ExitsWith(0));
  const SimulatedHost host = SimulatedHost::Create({"gfx1030"}).value();
  SyncsToSecond(host);
  Postgres().Crash();
  EXPECT_OK(AwaitHealth(a_.address(), false));
  EXPECT_THAT(a_.Run({"coverage"}), ExitsWith(5, "PostgreSQL is unavailable"));
  EXPECT_THAT(a_.Run({"sync", "--root", RootOf(host), "--sysfs-root",
                      host.sysfs_root(), "--retry-time", "0s"},
                     host.environment()),
              ExitsWith(5));
  EXPECT_TRUE(Exists(RootOf(host) / "rocblas/current/lib/librocblas.so.0.1"));
  ASSERT_OK(Postgres().Restart());
  EXPECT_OK(AwaitHealth(a_.address(), true));
  EXPECT_THAT(a_.Run({"coverage"}), ExitsWith(0, "gfx1030"));
}

TEST_F(Replicas, ServeHotPiecesWhileTheStoreIsDownAndRecover) {
  ASSERT_THAT(a_.Run({"upload", Build("first")}), ExitsWith(0));
  ASSERT_TRUE(ServesWhole(a_.environment(), "first"));
  S3().Stop();
  EXPECT_OK(AwaitHealth(b_.address(), false, "store"));
  EXPECT_THAT(RawCall(b_.address(), "/grpc.health.v1.Health/Check", ""),
              IsOkAndHolds(kServing));
  EXPECT_TRUE(ServesWhole(a_.environment(), "first"));
  EXPECT_THAT(b_.Run({"upload", Build("second"), "--retry-time", "0s"}),
              ExitsWith(5));
  ASSERT_OK(S3().Restart());
  EXPECT_OK(AwaitHealth(b_.address(), true, "store"));
  EXPECT_THAT(b_.Run({"upload", Build("second")}), ExitsWith(0));
  EXPECT_TRUE(ServesWhole(b_.environment(), "first"));
}

}  // namespace
}  // namespace gfxdepot::tests
