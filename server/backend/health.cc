#include "server/backend/health.h"

#include <utility>

namespace gfxdepot::server {
namespace {

// How long a finding stands.
constexpr std::chrono::seconds kLifetime(5);

}  // namespace

void Health::NoteCatalog(absl::Status status, Clock::time_point now) {
  const absl::MutexLock lock(&mutex_);
  catalog_ = std::move(status);
  catalog_time_ = now;
}

void Health::NoteStore(absl::Status status, bool is_remote) {
  const absl::MutexLock lock(&mutex_);
  store_ = std::move(status);
  store_is_remote_ = is_remote;
}

void Health::NoteFull(Clock::time_point now) {
  const absl::MutexLock lock(&mutex_);
  full_time_ = now;
}

absl::Status Health::Readiness(Clock::time_point now) const {
  const absl::MutexLock lock(&mutex_);
  if (!catalog_.ok()) return catalog_;
  if (!store_.ok() && !store_is_remote_) return store_;
  if (catalog_time_ && now - *catalog_time_ > kLifetime) {
    return absl::UnavailableError("the catalog does not answer");
  }
  if (full_time_ && now - *full_time_ <= kLifetime) {
    return absl::UnavailableError("the server is out of open files");
  }
  return absl::OkStatus();
}

absl::Status Health::store() const {
  const absl::MutexLock lock(&mutex_);
  return store_;
}

}  // namespace gfxdepot::server
