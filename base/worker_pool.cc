#include "base/worker_pool.h"

#include <sched.h>

#include <utility>

namespace gfxdepot {

int CoreCount() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0
             ? CPU_COUNT(&allowed)
             : 1;
}

WorkerPool::WorkerPool(int threads, size_t backlog) : backlog_(backlog) {
  for (int i = 0; i < threads; ++i) threads_.emplace_back([this] { Work(); });
}

WorkerPool::~WorkerPool() {
  const std::lock_guard lock(mutex_);
  closing_ = true;
  work_arrived_.notify_all();
}

absl::Status WorkerPool::Submit(Task task) {
  std::unique_lock lock(mutex_);
  work_left_.wait(lock, [this] { return waiting_.size() < backlog_; });
  if (failure_.ok()) {
    waiting_.push_back(std::move(task));
    work_arrived_.notify_one();
  }
  return failure_;
}

absl::Status WorkerPool::Wait() {
  std::unique_lock lock(mutex_);
  work_left_.wait(lock, [this] { return waiting_.empty() && running_ == 0; });
  return failure_;
}

void WorkerPool::Work() {
  std::unique_lock lock(mutex_);
  while (true) {
    work_arrived_.wait(lock, [this] { return closing_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    Task task = std::move(waiting_.front());
    waiting_.pop_front();
    ++running_;
    work_left_.notify_all();
    lock.unlock();
    const absl::Status status = std::exchange(task, nullptr)();
    lock.lock();
    --running_;
    failure_.Update(status);
    if (!failure_.ok()) waiting_.clear();
    work_left_.notify_all();
  }
}

}  // namespace gfxdepot
