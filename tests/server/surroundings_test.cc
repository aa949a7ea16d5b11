// Replicas among a store, a database and a proxy that do their worst.

#include <atomic>
#include <csignal>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"
#include "testing/nginx.h"
#include "tests/client/relay.h"
#include "tests/server/engines.h"
#include "tests/server/raw_call.h"
#include "tests/server/s3_proxy.h"

namespace gfxdepot::tests {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using Answer = std::optional<S3Proxy::Answer>;

// `a_` and `b_` reach S3 directly, and a third replica through a proxy.
class UnrulyS3 : public Replicas {
 protected:
  TestServer StartBehind(S3Proxy::Meddler meddler) {
    proxy_.emplace(S3().endpoint(), std::move(meddler));
    TestServer server =
        StartReplica({{"AWS_ENDPOINT_URL_S3", proxy_->endpoint()}});
    std::filesystem::copy(a_.admin_token_file(), server.data());
    return server;
  }

  // More pieces than are deleted at once.
  static std::string ManyPieces() {
    std::string folder = Build("many");
    for (int i = 0; i < 200; ++i) {
      EXPECT_OK(
          WriteFileDurably(absl::StrCat(folder, "/", i), absl::StrCat(i)));
    }
    return folder;
  }

  void LeaveGarbage() {
    ASSERT_THAT(a_.Run({"upload", ManyPieces()}), ExitsWith(0));
    ASSERT_THAT(a_.Run({"artifact", "delete", "many"}), ExitsWith(0));
  }

  void ExpectWhole(const TestServer& server) {
    EXPECT_THAT(server.Run({"fsck"}), ExitsWith(0, "of 1 artifact"));
    EXPECT_TRUE(ServesWhole(server.environment(), "many"));
  }

  static bool IsOfAPiece(const S3Proxy::Request& request, const char* method) {
    return request.method == method &&
           absl::StrContains(request.path, "/pieces/");
  }

  absl::Mutex mutex_;
  absl::Notification reached_;
  absl::Notification thawed_;
  std::atomic<int> count_ = 0;
  std::vector<std::function<void()>> late_;
  std::optional<S3Proxy> proxy_;
};

TEST_F(UnrulyS3, AFrozenCollectorHoldsUpNobodyAndTakesNothing) {
  LeaveGarbage();
  TestServer collector = StartBehind([this](const auto& request) -> Answer {
    if (!IsOfAPiece(request, "DELETE")) return std::nullopt;
    if (count_++ == 0) reached_.Notify();
    thawed_.WaitForNotification();
    return std::nullopt;
  });
  ASSERT_OK_AND_ASSIGN(
      Process gc, Process::Start(Gfxdepot({"gc"}, collector.environment())));
  ASSERT_TRUE(reached_.WaitForNotificationWithTimeout(absl::Minutes(1)));
  collector.process().Signal(SIGSTOP);
  // As after a longer freeze.
  EXPECT_OK(Postgres().Execute(
      "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
      "WHERE state = 'idle in transaction'"));
  EXPECT_THAT(b_.Run({"upload", ManyPieces()}), ExitsWith(0));
  thawed_.Notify();
  collector.process().Signal(SIGCONT);
  gc.Wait();
  EXPECT_GT(count_, 100);
  ExpectWhole(collector);
  ExpectWhole(a_);

  ASSERT_THAT(
      RunGfxdepot({"backup", "--data", a_.data(), "--db", db_, "--store",
                   store_, "--output", folder_.path() / "backup"},
                  AwsVariables()),
      ExitsWith(0));
  ASSERT_THAT(a_.Run({"artifact", "delete", "many"}), ExitsWith(0));
  ASSERT_THAT(a_.Run({"gc"}), ExitsWith(0));
  EXPECT_THAT(a_.Run({"gc", "--json"}), ExitsWith(0, R"("freed_bytes": "0")"));
}

TEST_F(UnrulyS3, ADeleteThatIsAppliedLateTakesNothing) {
  LeaveGarbage();
  std::set<std::string> seen;
  const TestServer collector = StartBehind([&](const auto& request) -> Answer {
    const absl::MutexLock lock(&mutex_);
    if (request.method != "DELETE" || !seen.insert(request.path).second) {
      return std::nullopt;
    }
    late_.push_back(request.apply);
    // A gateway's timeout, after which the next try goes through, or a store
    // that answers before it acts.
    return S3Proxy::Answer{late_.size() % 2 == 0 ? 504 : 204};
  });
  ASSERT_THAT(collector.Run({"gc"}), ExitsWith(0));
  ASSERT_THAT(b_.Run({"upload", ManyPieces()}), ExitsWith(0));
  EXPECT_GT(late_.size(), 200);
  for (const auto& apply : late_) apply();
  ExpectWhole(a_);
}

TEST_F(UnrulyS3, AStalledFsckSparesWhatHasTakenADamagedPiecesPlace) {
  ASSERT_THAT(a_.Run({"upload", ManyPieces()}), ExitsWith(0));
  const TestServer checker = StartBehind([this](const auto& request) -> Answer {
    if (!absl::EndsWith(request.path, Digest::Of("7").hex())) {
      return std::nullopt;
    }
    const int read = ++count_;
    if (read == 2) {
      reached_.Notify();
      thawed_.WaitForNotification();
    }
    return read <= 2 ? Answer({200, "damaged"}) : std::nullopt;
  });
  ASSERT_OK_AND_ASSIGN(
      Process fsck, Process::Start(Gfxdepot({"fsck"}, checker.environment())));
  ASSERT_TRUE(reached_.WaitForNotificationWithTimeout(absl::Minutes(1)));
  EXPECT_THAT(b_.Run({"artifact", "delete", "many"}), ExitsWith(0));
  EXPECT_THAT(b_.Run({"gc"}), ExitsWith(0));
  EXPECT_THAT(b_.Run({"upload", ManyPieces()}), ExitsWith(0));
  thawed_.Notify();
  fsck.Wait();
  ExpectWhole(a_);
}

TEST_F(UnrulyS3, FsckOutlastsThrottlingAndWrongAnswersAndDeletesNothing) {
  ASSERT_THAT(a_.Run({"upload", ManyPieces()}), ExitsWith(0));
  std::set<std::string> seen;
  const TestServer checker = StartBehind([&](const auto& request) -> Answer {
    EXPECT_NE(request.method, "DELETE");
    const absl::MutexLock lock(&mutex_);
    if (!IsOfAPiece(request, "GET") || !seen.insert(request.path).second) {
      return std::nullopt;
    }
    const std::vector<Answer> answers = {
        {{503, "<Error><Code>SlowDown</Code></Error>"}},
        {{404, "404 page not found"}},
        {{200, "<html>Back soon</html>"}}};
    const size_t turn = seen.size() % 8;
    return turn < answers.size() ? answers[turn] : std::nullopt;
  });
  EXPECT_THAT(checker.Run({"fsck"}), ExitsWith(0, "all are intact"));
}

TEST_F(Engines, WritesGoOnAfterAFailoverToAStandby) {
  ASSERT_OK_AND_ASSIGN(PostgresServer first, PostgresServer::Start());
  const std::string url = first.NewDatabase().value();
  TestServer server = Start({"--db", url, "--store", store_});
  ASSERT_THAT(server.Run({"upload", Build("first")}), ExitsWith(0));
  server.Stop();
  ASSERT_OK_AND_ASSIGN(PostgresServer second, first.StartStandby());
  const TestServer both = Start(
      {"--store", store_, "--db",
       absl::StrReplaceAll(url, {{first.address(),
                                  first.address() + "," + second.address()}})});
  std::filesystem::copy(server.admin_token_file(), both.data());
  ASSERT_EQ(ArtifactNames(both), "first");

  // The first answers all along, but as a standby.
  ASSERT_OK(first.Demote());
  EXPECT_OK(AwaitHealth(both.address(), false));
  ASSERT_OK(second.Promote());
  EXPECT_OK(AwaitHealth(both.address(), true));
  for (int i = 0; i < 5; ++i) {
    EXPECT_THAT(both.Run({"channel", "set", absl::StrCat("c", i), "--public"}),
                ExitsWith(0));
  }
  EXPECT_THAT(both.Run({"upload", Build("second")}), ExitsWith(0));
  EXPECT_TRUE(ServesWhole(both.environment(), "first"));

  // A primary is also fenced so, with its connections open.
  const auto set_read_only = [&](const std::string& value) {
    EXPECT_OK(second.Execute(
        "ALTER SYSTEM SET default_transaction_read_only = " + value));
    EXPECT_OK(second.Execute("SELECT pg_reload_conf()"));
  };
  set_read_only("on");
  EXPECT_OK(AwaitHealth(both.address(), false));
  set_read_only("off");
  EXPECT_OK(AwaitHealth(both.address(), true));
}

TEST_F(Engines, ADatabaseThatFallsSilentIsNoticedAndCallsEnd) {
  ASSERT_OK_AND_ASSIGN(const auto relay, Relay::Start(Postgres().address()));
  const TestServer server =
      Start({"--db", absl::StrReplaceAll(
                         db_, {{Postgres().address(), relay->address()}})});
  ASSERT_THAT(server.Run({"coverage"}), ExitsWith(0));
  relay->HoldAfter(0);
  EXPECT_OK(AwaitHealth(server.address(), false));
  EXPECT_THAT(server.Run({"coverage"}),
              ExitsWith(5, "PostgreSQL is unavailable"));
  relay->Release();
  EXPECT_OK(AwaitHealth(server.address(), true));
}

TEST_F(Engines, ANewCatalogNeedsAnEncodingForAllNames) {
  ASSERT_OK(Postgres().Execute(
      "CREATE DATABASE latin ENCODING LATIN1 LOCALE_PROVIDER libc "
      "TEMPLATE template0"));
  const std::string url = db_.substr(0, db_.rfind('/')) + "/latin";
  EXPECT_THAT(TestServer::Start({.flags = {"--db", url}}),
              StatusIs(absl::StatusCode::kAborted, HasSubstr("-E UTF8")));
}

class ThroughNginx : public UnrulyS3 {
 protected:
  EnvironmentChanges Via(const Nginx& nginx, EnvironmentChanges more = {}) {
    more = a_.environment(std::move(more));
    more["GFXDEPOT_SERVER"] = nginx.address;
    return more;
  }
};

TEST_F(ThroughNginx, AnUploadOutgrowsItsDefaultLimit) {
  ASSERT_OK_AND_ASSIGN(const Nginx nginx,
                       Nginx::Start({a_.address(), b_.address()}));
  // Its names alone make a manifest of over 1 MiB.
  const Path wide = Build("wide", 12'000'000);
  for (int i = 0; i < 9000; ++i) {
    ASSERT_OK(File::Open(wide / RandomHex(120), OpenMode::kCreate));
  }
  EXPECT_THAT(RunGfxdepot({"upload", wide, "--dry-run"}, Via(nginx)),
              ExitsWith(0));
  EXPECT_THAT(nginx.process.Transcript(), HasSubstr("too large"));
  ASSERT_THAT(RunGfxdepot({"upload", wide}, Via(nginx)), ExitsWith(0));
  EXPECT_TRUE(ServesWhole(Via(nginx), "wide"));
  EXPECT_THAT(a_.Run({"gc", "--json"}), ExitsWith(0, R"("freed_bytes": "0")"));
}

// Here and below its limit on a silent call is shortened, from a minute.
TEST_F(ThroughNginx, ACommitOutlastsItsLimitOnSilence) {
  const TestServer slow = StartBehind([this](const auto& request) -> Answer {
    if (IsOfAPiece(request, "GET")) thawed_.WaitForNotification();
    return std::nullopt;
  });
  ASSERT_OK_AND_ASSIGN(Nginx nginx,
                       Nginx::Start({slow.address()}, "grpc_read_timeout 6s;"));
  ASSERT_OK_AND_ASSIGN(
      Process upload,
      Process::Start(Gfxdepot({"upload", Build("first"), "--retry-time", "0s"},
                              Via(nginx))));
  EXPECT_OK(nginx.process.AwaitLine("upstream timed out"));
  thawed_.Notify();
  EXPECT_THAT(upload.Wait(), ExitsWith(0));
  EXPECT_TRUE(ServesWhole(Via(nginx), "first"));
}

TEST_F(ThroughNginx, ARolloutReachesAnAgentWhoseWaitItCuts) {
  ASSERT_OK_AND_ASSIGN(Nginx nginx, Nginx::Start({a_.address(), b_.address()},
                                                 "grpc_read_timeout 12s;"));
  ASSERT_THAT(RunGfxdepot({"upload", Release(1)}, Via(nginx)), ExitsWith(0));
  const SimulatedHost host = SimulatedHost::Create({"gfx1030"}).value();
  ASSERT_OK_AND_ASSIGN(
      Process agent,
      Process::Start(Gfxdepot(
          {"agent", "--root", RootOf(host), "--sysfs-root", host.sysfs_root()},
          Via(nginx, host.environment()))));
  ASSERT_OK(agent.AwaitLine("0.1 (proven"));
  ASSERT_OK(nginx.process.AwaitLine("upstream timed out"));
  ASSERT_THAT(RunGfxdepot({"upload", Release(2)}, Via(nginx)),
              ExitsWith(0, "rollout"));
  EXPECT_OK(agent.AwaitLine("0.2 (proven"));
  EXPECT_THAT(agent.Transcript(), Not(HasSubstr("offline")));
}

}  // namespace
}  // namespace gfxdepot::tests
