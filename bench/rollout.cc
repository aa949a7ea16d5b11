// A whole rollout over a large fleet, beside one over a tenth of it.
// docs/performance.md has the method.

#include <algorithm>
#include <future>
#include <vector>

#include "absl/time/clock.h"
#include "base/text.h"
#include "bench/crowd.h"
#include "bench/measure.h"
#include "proto/channels.pb.h"
#include "tests/fleet/made_up_fleet.h"

namespace gfxdepot::bench {
namespace {

constexpr int kLargeFleet = 100'000;
// One host in so many waits on the server. The others ask now and then.
constexpr int kWaitingShare = 10;
constexpr uint32_t kWaitSeconds = 240;

class RolloutBench {
 public:
  explicit RolloutBench(int hosts)
      : hosts_(hosts), waiting_(hosts / kWaitingShare) {}

  // From the upload until the rollout is complete.
  absl::StatusOr<Cost> Run() {
    ASSIGN_OR_RETURN(const auto first, UploadDemo(server_, "1.0", {}));
    RETURN_IF_ERROR(fleet_.GrowTo(hosts_, first).status());
    ASSIGN_OR_RETURN(update_,
                     UploadDemo(server_, "2.0", {"--channel", "next"}));
    const Load agents(fleet_.port(), waiting_);
    auto waits = std::async(std::launch::async, [&] { return Wait(agents); });
    RETURN_IF_ERROR(AwaitWaiting(server_, waiting_, waits));
    absl::StatusOr<Cost> cost = RollOut();
    RETURN_IF_ERROR(UploadDemo(server_, "3.0", {"--no-rollout"}).status());
    RETURN_IF_ERROR(waits.get().status());
    return cost;
  }

 private:
  static v1::CheckInResponse Parsed(const std::string& reply) {
    v1::CheckInResponse answer;
    answer.ParseFromString(reply);
    return answer;
  }

  // They go on waiting until a third build comes.
  absl::StatusOr<double> Wait(const Load& agents) {
    return agents.Converse(
        waiting_, waiting_,
        [&](int64_t host) { return fleet_.Unchanged(host, kWaitSeconds); },
        [&](int64_t host, const std::string& reply) -> std::optional<LoadCall> {
          const v1::CheckInResponse answer = Parsed(reply);
          if (answer.offer().candidates_size() == 3) return std::nullopt;
          auto report = fleet_.Follow(host, answer, update_, kWaitSeconds);
          return report ? report : fleet_.Unchanged(host, kWaitSeconds);
        });
  }

  absl::Status LetTheOthersAsk() {
    return fleet_.load()
        .Converse(
            hosts_ - waiting_, 64,
            [&](int64_t i) { return fleet_.Unchanged(waiting_ + i); },
            [&](int64_t i, const std::string& reply) {
              return fleet_.Follow(waiting_ + i, Parsed(reply), update_, 0);
            })
        .status();
  }

  template <typename Condition>
  absl::StatusOr<v1::Rollout> Await(Condition holds) {
    for (const absl::Time end = absl::Now() + absl::Minutes(5);
         absl::Now() < end;) {
      absl::SleepFor(absl::Seconds(1));
      ASSIGN_OR_RETURN(const auto list, admin_.Call<v1::ListRolloutsResponse>(
                                            v1::ListRolloutsRequest()));
      if (holds(list.rollouts(0))) return list.rollouts(0);
    }
    return absl::DeadlineExceededError("the rollout is stuck");
  }

  absl::StatusOr<Cost> RollOut() {
    const pid_t server = server_.process().id();
    const double cpu_before = CpuSeconds(server);
    const absl::Time start = absl::Now();
    v1::PromoteRequest promotion;
    promotion.set_artifact(update_.id());
    RETURN_IF_ERROR(admin_.Call<v1::ChangeResponse>(promotion).status());
    RETURN_IF_ERROR(Await([](const v1::Rollout& rollout) {
                      return std::ranges::all_of(
                          rollout.processors(), [](const auto& one) {
                            return one.stage() == v1::ProcessorRollout::OPEN;
                          });
                    }).status());
    RETURN_IF_ERROR(LetTheOthersAsk());
    RETURN_IF_ERROR(Await([](const v1::Rollout& rollout) {
                      return rollout.state() == v1::Rollout::COMPLETE;
                    }).status());
    Cost cost = {.seconds = absl::ToDoubleSeconds(absl::Now() - start),
                 .cpu_seconds = CpuSeconds(server) - cpu_before};
    ASSIGN_OR_RETURN(cost.server_memory, PeakMemory(server));
    return cost;
  }

  const int hosts_;
  const int waiting_;
  tests::TestServer server_ =
      tests::TestServer::Start({.flags = {"--rate-limit", "0"}}).value();
  Crowd fleet_{server_};
  client::Connection admin_{tests::AsAdmin(server_)};
  v1::ArtifactSummary update_;
};

absl::Status Run() {
  constexpr uint64_t kMemoryGoal = 1'000'000'000;
  RETURN_IF_ERROR(AllowConnections(kLargeFleet / kWaitingShare));
  std::vector<Cost> smalls(3);
  for (Cost& one : smalls) {
    ASSIGN_OR_RETURN(one, RolloutBench(kLargeFleet / 10).Run());
  }
  const Cost small = Typical(smalls);
  ASSIGN_OR_RETURN(const Cost large, RolloutBench(kLargeFleet).Run());
  Scorecard card;
  card.AddDelay("a rollout, 100,000 hosts beside 10,000: the server's CPU",
                large.cpu_seconds, small.cpu_seconds, 12);
  card.AddDelay("the same: its length", large.seconds, small.seconds, 12);
  card.Add("100,000 hosts, 10,000 waiting: peak memory of the server",
           FormatBytes(large.server_memory), FormatBytes(kMemoryGoal),
           large.server_memory < kMemoryGoal);
  card.Print();
  return absl::OkStatus();
}

}  // namespace
}  // namespace gfxdepot::bench

int main() { return gfxdepot::bench::Conclude(gfxdepot::bench::Run()); }
