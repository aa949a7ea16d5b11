// Bounds the memory of requests. gRPC keeps all of a message that it was asked
// to read, whatever its length, until the last byte has come. So this watches
// how much each connection has sent that is no whole message yet.

#ifndef GFXDEPOT_SERVER_RPC_INTAKE_H_
#define GFXDEPOT_SERVER_RPC_INTAKE_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"

namespace gfxdepot::server {

inline constexpr size_t kMaxRequestSize = size_t{16} << 20;
inline constexpr size_t kMaxRequestSizeWithoutToken = size_t{64} << 10;

// kResourceExhausted, with the reason OVER_LIMIT.
absl::Status TooLong(bool has_token);

// kResourceExhausted, with the reason RATE_LIMITED, which clients wait out.
absl::Status Busy();

// Thread-safe.
class Intake {
 public:
  using Ticket = uint64_t;
  // See Connections::BytesReceived.
  using Meter = std::function<std::optional<uint64_t>(const std::string&)>;

  // A message that is being waited for.
  struct Arrival {
    std::string connection;
    bool has_token;
    absl::Time start;
    // Ends the call. It runs under a lock, and not after End has returned.
    std::function<void(const absl::Status&)> abort;
  };

  explicit Intake(Meter meter) : meter_(std::move(meter)) {}

  // Calls `start` with its ticket, before it can be aborted.
  void Begin(Arrival arrival, absl::FunctionRef<void(Ticket)> start);
  // `size` bytes have come whole. False if it was aborted first.
  bool End(Ticket ticket, size_t size);

  // Aborts what is too long, too late, or beyond the budget of all together.
  // To be called many times a second.
  void Review(absl::Time now);

  // For whole requests, until they are dealt with. False past their budget.
  bool TryHold(size_t size);
  void Release(size_t size);

 private:
  void Abort(Ticket ticket, const absl::Status& status)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Meter meter_;
  absl::Mutex mutex_;
  Ticket next_ticket_ ABSL_GUARDED_BY(mutex_) = 0;
  // Earlier ones were there at the last review.
  Ticket first_unseen_ ABSL_GUARDED_BY(mutex_) = 0;
  std::map<Ticket, Arrival> arrivals_ ABSL_GUARDED_BY(mutex_);
  std::set<Ticket> without_token_ ABSL_GUARDED_BY(mutex_);
  // By connection: how many of its bytes are no part of what is arriving.
  absl::flat_hash_map<std::string, uint64_t> settled_ ABSL_GUARDED_BY(mutex_);
  size_t held_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_RPC_INTAKE_H_
