// Bounds how many calls of visitors are under way, since each may hold a piece
// in memory for as long as its caller takes to read it.

#ifndef GFXDEPOT_SERVER_RPC_SEATS_H_
#define GFXDEPOT_SERVER_RPC_SEATS_H_

#include <set>
#include <string>

#include "absl/synchronization/mutex.h"

namespace gfxdepot::server {

// Thread-safe.
class Seats {
 public:
  static constexpr size_t kAll = 64;
  static constexpr size_t kForOneAddress = 16;

  // False if all are taken, or that address has its share.
  bool TryTake(const std::string& address) {
    const absl::MutexLock lock(&mutex_);
    if (taken_.size() >= kAll || taken_.count(address) >= kForOneAddress) {
      return false;
    }
    taken_.insert(address);
    return true;
  }

  // Gives up one that the address has taken.
  void Leave(const std::string& address) {
    const absl::MutexLock lock(&mutex_);
    taken_.erase(taken_.find(address));
  }

 private:
  absl::Mutex mutex_;
  std::multiset<std::string> taken_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_RPC_SEATS_H_
