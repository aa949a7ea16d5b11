#ifndef GFXDEPOT_BASE_WORKER_POOL_H_
#define GFXDEPOT_BASE_WORKER_POOL_H_

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/status/status.h"

namespace gfxdepot {

// The cores that this process may use.
int CoreCount();

// Runs tasks on a fixed number of threads, in the order given. The first
// failure drops the tasks that have not started. Thread-safe.
class WorkerPool {
 public:
  using Task = std::function<absl::Status()>;

  // At most `backlog` tasks wait, which bounds the memory that they hold.
  WorkerPool(int threads, size_t backlog);
  // Waits for the tasks.
  ~WorkerPool();

  // Blocks while the backlog is full. Returns the first failure so far.
  absl::Status Submit(Task task);

  // Blocks until every task has ended. Returns the first failure.
  absl::Status Wait();

 private:
  void Work();

  const size_t backlog_;
  std::mutex mutex_;
  std::condition_variable work_arrived_;
  std::condition_variable work_left_;
  std::deque<Task> waiting_;
  int running_ = 0;
  bool closing_ = false;
  absl::Status failure_;
  std::vector<std::jthread> threads_;
};

}  // namespace gfxdepot

#endif  // GFXDEPOT_BASE_WORKER_POOL_H_
