// What a command costs, and the table in which benchmarks report.

#ifndef GFXDEPOT_BENCH_MEASURE_H_
#define GFXDEPOT_BENCH_MEASURE_H_

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/output.h"
#include "os/process.h"

namespace gfxdepot::bench {

struct Cost {
  double seconds = 0;
  // User and system time of the command, its children and the server.
  double cpu_seconds = 0;
  // Peak resident bytes: of the command's largest process, and of the server.
  uint64_t memory = 0;
  uint64_t server_memory = 0;
  std::string output = {};
};

// Of a running process: its user and system time, and its peak resident bytes.
double CpuSeconds(pid_t process);
absl::StatusOr<uint64_t> PeakMemory(pid_t process);

// Runs the command once the disk is quiet, and fails unless it succeeds.
// `server` is the process that serves it, or 0.
absl::StatusOr<Cost> Measure(ProcessOptions command, pid_t server = 0);

// The median times and the largest memory of one or more runs.
Cost Typical(std::vector<Cost> runs);

// `sh` running the script, with these as $1 and on.
ProcessOptions Script(const std::string& script,
                      const std::vector<std::string>& arguments);

// Figures beside their peers, each with the ratio that it should not exceed.
class Scorecard {
 public:
  void AddTime(const std::string& work, const Cost& ours, const Cost& peer,
               double goal);
  void AddBytes(const std::string& work, uint64_t ours, uint64_t peer,
                double goal);
  // For figures of which less is better, and for those of which more is.
  void AddDelay(const std::string& work, double seconds, double peer_seconds,
                double goal);
  void AddRate(const std::string& work, double ours, double peer,
               const std::string& unit, double least_ratio);
  // For a figure that has a goal and no peer.
  void Add(const std::string& work, const std::string& figure,
           const std::string& goal, bool met);
  void AddMemory(const std::string& work, const Cost& cost);

  void Print() const;

 private:
  cli::Table table_ = {{"WORK", "GFXDEPOT", "PEER", "RATIO", "GOAL", ""}};
};

// Prints any failure, and gives the exit code for `main`.
int Conclude(const absl::Status& status);

}  // namespace gfxdepot::bench

#endif  // GFXDEPOT_BENCH_MEASURE_H_
