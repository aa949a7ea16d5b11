#include "bench/measure.h"

#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "base/text.h"

namespace gfxdepot::bench {
namespace {

constexpr uint64_t kMemoryGoal = 300'000'000;

Path ProcFile(pid_t process, const char* name) {
  return absl::StrCat("/proc/", process, "/", name);
}

absl::Status ResetPeakMemory(pid_t process) {
  std::ofstream file(ProcFile(process, "clear_refs").string());
  return file << "5" << std::flush
             ? absl::OkStatus()
             : absl::InternalError("cannot reset the peak memory");
}

std::string Verdict(bool met) { return met ? "met" : "MISSED"; }

std::string TimeText(const Cost& cost) {
  return absl::StrFormat("%.2f s (CPU %.2f s)", cost.seconds, cost.cpu_seconds);
}

}  // namespace

double CpuSeconds(pid_t process) {
  clockid_t clock = 0;
  timespec used{};
  if (process == 0 || clock_getcpuclockid(process, &clock) != 0) return 0;
  clock_gettime(clock, &used);
  return absl::ToDoubleSeconds(absl::DurationFromTimespec(used));
}

absl::StatusOr<uint64_t> PeakMemory(pid_t process) {
  ASSIGN_OR_RETURN(const std::string text,
                   ReadFile(ProcFile(process, "status")));
  uint64_t kibibytes = 0;
  if (RE2::PartialMatch(text, R"(VmHWM:\s+(\d+))", &kibibytes)) {
    return kibibytes << 10;
  }
  return absl::InternalError("the server has ended");
}

absl::StatusOr<Cost> Measure(ProcessOptions command, pid_t server) {
  const std::string program = command.arguments.front();
  command.arguments.insert(command.arguments.begin(),
                           {"time", "--format=cost: %U %S %M"});
  if (server != 0) RETURN_IF_ERROR(ResetPeakMemory(server));
  sync();
  const double server_before = CpuSeconds(server);
  const absl::Time start = absl::Now();
  ASSIGN_OR_RETURN(const ProcessResult result, RunProcess(command));
  Cost cost = {.seconds = absl::ToDoubleSeconds(absl::Now() - start),
               .output = result.output};
  double user = 0;
  double system = 0;
  if (result.exit_code != 0 ||
      !RE2::PartialMatch(result.errors, R"(cost: (\S+) (\S+) (\d+)\n$)", &user,
                         &system, &cost.memory)) {
    return absl::InternalError(absl::StrCat(program, " ",
                                            DescribeEnding(result), ": ",
                                            result.output, result.errors));
  }
  cost.memory <<= 10;
  cost.cpu_seconds = user + system + CpuSeconds(server) - server_before;
  if (server != 0) {
    ASSIGN_OR_RETURN(cost.server_memory, PeakMemory(server));
  }
  return cost;
}

Cost Typical(std::vector<Cost> runs) {
  const auto ranked = [&runs](auto field, size_t rank) {
    std::ranges::sort(runs, {}, field);
    return runs[rank].*field;
  };
  const size_t middle = runs.size() / 2;
  const size_t last = runs.size() - 1;
  return {ranked(&Cost::seconds, middle), ranked(&Cost::cpu_seconds, middle),
          ranked(&Cost::memory, last), ranked(&Cost::server_memory, last)};
}

ProcessOptions Script(const std::string& script,
                      const std::vector<std::string>& arguments) {
  ProcessOptions options = {
      .arguments = {"bash", "-euo", "pipefail", "-c", script, "bash"}};
  options.arguments.insert(options.arguments.end(), arguments.begin(),
                           arguments.end());
  return options;
}

void Scorecard::AddTime(const std::string& work, const Cost& ours,
                        const Cost& peer, double goal) {
  const double ratio = ours.seconds / peer.seconds;
  table_.push_back({work, TimeText(ours), TimeText(peer),
                    absl::StrFormat("%.3f", ratio), absl::StrCat(goal),
                    Verdict(ratio <= goal)});
}

void Scorecard::AddBytes(const std::string& work, uint64_t ours, uint64_t peer,
                         double goal) {
  const double ratio = static_cast<double>(ours) / peer;
  table_.push_back({work, FormatBytes(ours), FormatBytes(peer),
                    absl::StrFormat("%.3f", ratio), absl::StrCat(goal),
                    Verdict(ratio <= goal)});
}

void Scorecard::AddDelay(const std::string& work, double seconds,
                         double peer_seconds, double goal) {
  const double ratio = seconds / peer_seconds;
  const auto text = [](double time) {
    return time < 1 ? absl::StrFormat("%.2f ms", time * 1000)
                    : absl::StrFormat("%.1f s", time);
  };
  table_.push_back({work, text(seconds), text(peer_seconds),
                    absl::StrFormat("%.3f", ratio), absl::StrCat(goal),
                    Verdict(ratio <= goal)});
}

void Scorecard::AddRate(const std::string& work, double ours, double peer,
                        const std::string& unit, double least_ratio) {
  table_.push_back({work, absl::StrFormat("%.0f %s", ours, unit),
                    absl::StrFormat("%.0f %s", peer, unit),
                    absl::StrFormat("%.3f", ours / peer),
                    absl::StrCat("at least ", least_ratio),
                    Verdict(ours / peer >= least_ratio)});
}

void Scorecard::Add(const std::string& work, const std::string& figure,
                    const std::string& goal, bool met) {
  table_.push_back({work, figure, "", "", goal, Verdict(met)});
}

void Scorecard::AddMemory(const std::string& work, const Cost& cost) {
  Add(work + ": memory of client, server",
      absl::StrCat(FormatBytes(cost.memory), ", ",
                   FormatBytes(cost.server_memory)),
      FormatBytes(kMemoryGoal),
      std::max(cost.memory, cost.server_memory) < kMemoryGoal);
}

void Scorecard::Print() const { cli::Output(/*json=*/false).Print(table_); }

int Conclude(const absl::Status& status) {
  if (!status.ok()) cli::Output::Note(status.message());
  return status.ok() ? 0 : 1;
}

}  // namespace gfxdepot::bench
