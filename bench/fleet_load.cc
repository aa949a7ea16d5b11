// One server under a large fleet. docs/performance.md has the method.

#include <algorithm>
#include <future>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "artifact/cut.h"
#include "base/text.h"
#include "base/worker_pool.h"
#include "bench/crowd.h"
#include "bench/measure.h"
#include "client/download.h"
#include "proto/channels.pb.h"
#include "proto/coverage.pb.h"
#include "re2/re2.h"
#include "tests/fleet/made_up_fleet.h"

namespace gfxdepot::bench {
namespace {

constexpr int64_t kSmallFleet = 10'000;
constexpr int64_t kLargeFleet = 100'000;
constexpr int kWaitingHosts = 10'000;
constexpr int kFetchingHosts = 100;
constexpr int kRounds = 5;

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

double SecondsSince(absl::Time start) {
  return absl::ToDoubleSeconds(absl::Now() - start);
}

// Seconds that each of an admin's questions takes, by its name.
using Timings = std::vector<std::pair<std::string, double>>;

class FleetBench {
 public:
  FleetBench(std::string archive, std::string processor)
      : archive_(std::move(archive)), processor_(std::move(processor)) {}

  absl::Status Run() {
    RETURN_IF_ERROR(PublishSmall("1.0").status());
    ASSIGN_OR_RETURN(const auto current, PublishSmall("2.0"));
    ASSIGN_OR_RETURN(const double small, fleet_.GrowTo(kSmallFleet, current));
    ASSIGN_OR_RETURN(const Timings few, TimeQuestions());
    ASSIGN_OR_RETURN(const double large, fleet_.GrowTo(kLargeFleet, current));
    ASSIGN_OR_RETURN(const Timings many, TimeQuestions());
    card_.AddDelay("enrol and report a host, to 100,000 beside to 10,000",
                   large / (kLargeFleet - kSmallFleet), small / kSmallFleet, 2);
    for (size_t i = 0; i < many.size(); ++i) {
      card_.AddDelay(many[i].first + ", 100,000 hosts beside 10,000",
                     many[i].second, few[i].second, 2);
    }
    RETURN_IF_ERROR(CheckIns());
    AddPeakMemory("100,000 hosts", 1'000'000'000);
    RETURN_IF_ERROR(Waiting());
    RETURN_IF_ERROR(Fetching());
    card_.Print();
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<v1::ArtifactSummary> PublishSmall(const std::string& version) {
    return UploadDemo(server_, version, {"--no-rollout"});
  }

  template <typename Response>
  absl::Status Time(const std::string& name,
                    const google::protobuf::Message& request,
                    Timings& timings) {
    std::vector<double> seconds;
    for (int round = 0; round < 4 * kRounds; ++round) {
      const absl::Time start = absl::Now();
      RETURN_IF_ERROR(admin_.Call<Response>(request).status());
      seconds.push_back(SecondsSince(start));
    }
    timings.emplace_back(name, Median(seconds));
    return absl::OkStatus();
  }

  absl::StatusOr<Timings> TimeQuestions() {
    v1::GetCoverageRequest coverage;
    coverage.set_names_per_gap(10);
    v1::WithdrawRequest impact;
    impact.set_artifact("demo=2.0");
    impact.mutable_options()->set_validate_only(true);
    v1::ListHostsRequest rack;
    rack.add_labels("rack=200");
    Timings timings;
    RETURN_IF_ERROR(Time<v1::CoverageReport>("coverage", coverage, timings));
    RETURN_IF_ERROR(Time<v1::ChangeResponse>("impact", impact, timings));
    RETURN_IF_ERROR(Time<v1::ListHostsResponse>("list a rack", rack, timings));
    return timings;
  }

  absl::Status CheckIns() {
    const auto health = [](int64_t) {
      return LoadCall{"/grpc.health.v1.Health/Check", "", ""};
    };
    const auto check_in = [&](int64_t host) { return fleet_.Unchanged(host); };
    std::vector<double> ours;
    std::vector<double> peer;
    for (int round = 0; round < kRounds; ++round) {
      ASSIGN_OR_RETURN(peer.emplace_back(),
                       fleet_.load().Run(kLargeFleet, 64, health));
      ASSIGN_OR_RETURN(ours.emplace_back(),
                       fleet_.load().Run(kLargeFleet, 64, check_in));
    }
    card_.AddRate("unchanged check-ins beside health checks",
                  kLargeFleet / Median(ours), kLargeFleet / Median(peer),
                  "a second", 0.5);
    return absl::OkStatus();
  }

  // A number in the server's /proc/PID/status.
  int64_t StatusField(const std::string& name) {
    int64_t value = 0;
    RE2::PartialMatch(
        ReadFile(absl::StrCat("/proc/", server_.process().id(), "/status"))
            .value(),
        name + R"(:\s+(\d+))", &value);
    return value;
  }

  void AddPeakMemory(const std::string& work, int64_t goal) {
    const int64_t peak = StatusField("VmHWM") << 10;
    card_.Add(work + ": peak memory of the server", FormatBytes(peak),
              FormatBytes(goal), peak < goal);
  }

  absl::Status Waiting() {
    const int64_t idle_threads = StatusField("Threads");
    const Load agents(fleet_.port(), kWaitingHosts);
    int woken = 0;
    auto waits = std::async(std::launch::async, [&] {
      return agents.Run(
          kWaitingHosts, kWaitingHosts,
          [&](int64_t host) { return fleet_.Unchanged(host, 240); },
          [&](int64_t, const std::string& reply) {
            v1::CheckInResponse response;
            if (response.ParseFromString(reply) && response.has_offer()) {
              ++woken;
            }
          });
    });
    RETURN_IF_ERROR(AwaitWaiting(server_, kWaitingHosts, waits));
    const int64_t threads = StatusField("Threads");
    card_.Add("10,000 waiting hosts, a connection each: server threads",
              absl::StrCat(threads, " (idle: ", idle_threads, ")"),
              "no thread each", threads < 2 * idle_threads);
    RETURN_IF_ERROR(PublishSmall("3.0").status());
    const absl::Time published = absl::Now();
    RETURN_IF_ERROR(waits.get().status());
    card_.Add("those hosts hear of an upload",
              absl::StrFormat("%d in %.1f s", woken, SecondsSince(published)),
              "all", woken == kWaitingHosts);
    AddPeakMemory("100,000 hosts, 10,000 waiting", 1'000'000'000);
    return absl::OkStatus();
  }

  // Bytes a second, with each host on a connection of its own. Real hosts
  // bring their own cores and disks, so these only receive.
  absl::StatusOr<double> Download(const std::vector<Digest>& pieces,
                                  int at_once) {
    std::atomic<uint64_t> bytes = 0;
    const auto host = [&] {
      client::Connection connection(tests::AsAdmin(server_));
      return client::Downloader(connection)
          .Fetch(pieces, [&](const Digest&, const std::string& frame) {
            bytes += frame.size();
            return absl::OkStatus();
          });
    };
    const absl::Time start = absl::Now();
    WorkerPool pool(at_once, kFetchingHosts);
    for (int i = 0; i < kFetchingHosts; ++i) RETURN_IF_ERROR(pool.Submit(host));
    RETURN_IF_ERROR(pool.Wait());
    return bytes / SecondsSince(start);
  }

  absl::StatusOr<std::vector<Digest>> UploadCut() {
    ASSIGN_OR_RETURN(
        const auto summary,
        Upload(server_, {archive_, "--channel", "big", "--no-rollout"}));
    ASSIGN_OR_RETURN(const Digest id, Digest::FromHex(summary.id()));
    ASSIGN_OR_RETURN(const auto big,
                     client::Downloader(admin_).GetManifest(id));
    std::vector<Digest> digests;
    for (const auto& piece :
         artifact::Cut::For(big.manifest, {processor_}).Pieces()) {
      digests.push_back(piece.digest);
    }
    return digests;
  }

  absl::Status Fetching() {
    ASSIGN_OR_RETURN(const auto pieces, UploadCut());
    // So that its peak memory is that of these transfers.
    server_.Stop();
    RETURN_IF_ERROR(server_.Restart());
    std::vector<double> together;
    std::vector<double> in_turn;
    std::vector<double> waits;
    for (int round = 0; round < 3; ++round) {
      ASSIGN_OR_RETURN(in_turn.emplace_back(), Download(pieces, 1));
      auto crowd = std::async(std::launch::async,
                              [&] { return Download(pieces, kFetchingHosts); });
      while (crowd.wait_for(std::chrono::milliseconds(50)) !=
             std::future_status::ready) {
        ASSIGN_OR_RETURN(waits.emplace_back(),
                         fleet_.load().Run(1, 1, [&](int64_t) {
                           return fleet_.Unchanged(std::ssize(waits));
                         }));
      }
      ASSIGN_OR_RETURN(together.emplace_back(), crowd.get());
    }
    card_.AddRate("100 hosts fetch at once, beside one after another",
                  Median(together) / 1e6, Median(in_turn) / 1e6, "MB/s", 1);
    if (!waits.empty()) {
      const double longest = std::ranges::max(waits);
      card_.Add("check-ins meanwhile: median, longest",
                absl::StrFormat("%.0f ms, %.0f ms", Median(waits) * 1000,
                                longest * 1000),
                "within 5 s", longest < 5);
    }
    AddPeakMemory("100 hosts fetch at once", 300'000'000);
    return absl::OkStatus();
  }

  const std::string archive_;
  const std::string processor_;
  // One join token enrols the whole fleet, as fast as it can.
  tests::TestServer server_ =
      tests::TestServer::Start({.flags = {"--rate-limit", "0"}}).value();
  Crowd fleet_{server_};
  client::Connection admin_{tests::AsAdmin(server_)};
  Scorecard card_;
};

absl::Status Run(const std::vector<std::string>& arguments) {
  if (arguments.size() != 2) {
    return absl::InvalidArgumentError("usage: fleet ARCHIVE ARCH");
  }
  RETURN_IF_ERROR(AllowConnections(kWaitingHosts));
  return FleetBench(arguments[0], arguments[1]).Run();
}

}  // namespace
}  // namespace gfxdepot::bench

int main(int argc, char** argv) {
  return gfxdepot::bench::Conclude(
      gfxdepot::bench::Run({argv + 1, argv + argc}));
}
