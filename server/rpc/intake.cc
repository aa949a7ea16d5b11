#include "server/rpc/intake.h"

#include <algorithm>
#include <vector>

#include "base/status.h"

namespace gfxdepot::server {
namespace {

constexpr size_t kMiB = size_t{1} << 20;
// What a connection may have sent towards one message, with room for framing.
constexpr size_t kAllowance = kMaxRequestSize + kMiB;
constexpr size_t kSmallSize = size_t{64} << 10;
constexpr absl::Duration kArrivalTime = absl::Hours(1);
constexpr absl::Duration kArrivalTimeWithoutToken = absl::Minutes(1);
constexpr size_t kMaxWithoutToken = 256;
constexpr size_t kArrivingBudget = 96 * kMiB;
// The largest manifest fits. Small requests, such as reports, have some more.
constexpr size_t kHeldBudget = 144 * kMiB;
constexpr size_t kHeldBudgetOfSmall = kHeldBudget + 48 * kMiB;

// The arrivals of one connection, which cannot be told apart by their bytes.
struct Sender {
  std::string connection;
  std::vector<Intake::Ticket> tickets = {};
  uint64_t allowance = 0;
};

}  // namespace

absl::Status TooLong(bool has_token) {
  return WithReason(
      absl::ResourceExhaustedError(
          has_token ? "the request is over the limit of 16 MiB"
                    : "the request is over the limit of 64 KiB for a call "
                      "with no token"),
      "OVER_LIMIT");
}

absl::Status Busy() {
  return WithReason(
      absl::ResourceExhaustedError("the server is busy; try again in a moment"),
      "RATE_LIMITED");
}

void Intake::Begin(Arrival arrival, absl::FunctionRef<void(Ticket)> start) {
  const absl::MutexLock lock(&mutex_);
  if (!arrival.has_token) {
    // A new one is more likely to be a health check than the oldest is.
    if (without_token_.size() >= kMaxWithoutToken) {
      Abort(*without_token_.begin(), Busy());
    }
    without_token_.insert(next_ticket_);
  }
  arrivals_.emplace(next_ticket_, std::move(arrival));
  start(next_ticket_++);
}

bool Intake::End(Ticket ticket, size_t size) {
  const absl::MutexLock lock(&mutex_);
  const auto arrival = arrivals_.extract(ticket);
  if (arrival.empty()) return false;
  without_token_.erase(ticket);
  const auto settled = settled_.find(arrival.mapped().connection);
  if (settled != settled_.end()) settled->second += size;
  return true;
}

void Intake::Review(absl::Time now) {
  const absl::MutexLock lock(&mutex_);
  // The oldest first, so that some always get through.
  std::vector<Sender> senders;
  absl::flat_hash_map<absl::string_view, size_t> places;
  std::vector<Ticket> late;
  for (const auto& [ticket, arrival] : arrivals_) {
    if (now - arrival.start >
        (arrival.has_token ? kArrivalTime : kArrivalTimeWithoutToken)) {
      late.push_back(ticket);
    }
    const auto [place, is_new] =
        places.emplace(arrival.connection, senders.size());
    if (is_new) senders.push_back({arrival.connection});
    senders[place->second].tickets.push_back(ticket);
    senders[place->second].allowance +=
        arrival.has_token ? kAllowance : kMaxRequestSizeWithoutToken;
  }

  auto earlier = std::exchange(settled_, {});
  uint64_t total = 0;
  for (const auto& [connection, tickets, allowance] : senders) {
    const uint64_t received = meter_(connection).value_or(0);
    // Once no older message is pending, the count starts anew. That forgets the
    // headers and pings that have added up.
    const uint64_t settled = tickets.front() >= first_unseen_
                                 ? received
                                 : std::min(earlier[connection], received);
    const uint64_t pending = received - settled;
    if (pending <= allowance &&
        (pending <= kSmallSize || total + pending <= kArrivingBudget)) {
      settled_[connection] = settled;
      total += pending;
      continue;
    }
    const bool culprit_known = pending > allowance && tickets.size() == 1;
    for (const Ticket ticket : tickets) {
      Abort(ticket,
            culprit_known ? TooLong(arrivals_.at(ticket).has_token) : Busy());
    }
  }
  first_unseen_ = next_ticket_;
  for (const Ticket ticket : late) {
    Abort(ticket, absl::UnavailableError("the request took too long to come"));
  }
}

bool Intake::TryHold(size_t size) {
  const absl::MutexLock lock(&mutex_);
  if (held_ + size > (size <= kSmallSize ? kHeldBudgetOfSmall : kHeldBudget)) {
    return false;
  }
  held_ += size;
  return true;
}

void Intake::Release(size_t size) {
  const absl::MutexLock lock(&mutex_);
  held_ -= size;
}

void Intake::Abort(Ticket ticket, const absl::Status& status) {
  const auto arrival = arrivals_.extract(ticket);
  if (arrival.empty()) return;
  without_token_.erase(ticket);
  arrival.mapped().abort(status);
}

}  // namespace gfxdepot::server
