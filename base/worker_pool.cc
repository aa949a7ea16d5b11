#include "base/worker_pool.h"

#include <utility>

namespace gfxdepot {

WorkerPool::WorkerPool(int threads, size_t backlog) : backlog_(backlog) {
  for (int i = 0; i < threads; ++i) threads_.emplace_back([this] { Work(); });
}

WorkerPool::~WorkerPool() {
  const absl::MutexLock lock(&mutex_);
  closing_ = true;
  work_arrived_.SignalAll();
}

absl::Status WorkerPool::Submit(Task task) {
  const absl::MutexLock lock(&mutex_);
  while (waiting_.size() >= backlog_) work_left_.Wait(&mutex_);
  if (failure_.ok()) {
    waiting_.push_back(std::move(task));
    work_arrived_.Signal();
  }
  return failure_;
}

absl::Status WorkerPool::Wait() {
  const absl::MutexLock lock(&mutex_);
  while (!waiting_.empty() || running_ > 0) work_left_.Wait(&mutex_);
  return failure_;
}

void WorkerPool::Work() {
  const absl::MutexLock lock(&mutex_);
  while (true) {
    while (!closing_ && waiting_.empty()) work_arrived_.Wait(&mutex_);
    if (waiting_.empty()) return;
    Task task = std::move(waiting_.front());
    waiting_.pop_front();
    ++running_;
    work_left_.SignalAll();
    mutex_.Unlock();
    const absl::Status status = std::exchange(task, nullptr)();
    mutex_.Lock();
    --running_;
    failure_.Update(status);
    if (!failure_.ok()) waiting_.clear();
    work_left_.SignalAll();
  }
}

}  // namespace gfxdepot
