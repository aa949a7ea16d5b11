#include "server/fleet/waiting_room.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "server/fleet/check_in.h"

namespace gfxdepot::server {
namespace {

bool HasNews(const absl::StatusOr<v1::CheckInResponse>& answer) {
  return !answer.ok() || answer->has_offer() || answer->report_needed();
}

absl::Status ShuttingDown() {
  return absl::UnavailableError("the server is shutting down");
}

}  // namespace

void WaitingRoom::Enter(const void* ticket, const Call& call,
                        const Credentials& credentials,
                        const v1::CheckInRequest& request,
                        absl::StatusOr<v1::CheckInResponse> answer,
                        Reply reply) {
  const uint32_t wait_seconds = request.wait_seconds();
  if (HasNews(answer) || wait_seconds == 0) return reply(std::move(answer));
  auto waiter = std::make_shared<Waiter>(Waiter{
      credentials,
      {},
      CohortOf(answer->receipt()),
      call.snapshot->versions,
      backend_.Now() + std::min(absl::Seconds(wait_seconds), kLongestWait),
      std::move(reply)});
  waiter->request.set_receipt(answer->receipt());
  waiter->request.set_offer_etag(answer->offer_etag());
  waiter->request.set_wait_seconds(wait_seconds);
  waiter->request.set_round_ended(request.round_ended());
  {
    const absl::MutexLock lock(&mutex_);
    if (!closed_) {
      quiet_until_ = std::min(quiet_until_, waiter->versions == quiet_versions_
                                                ? waiter->deadline
                                                : absl::InfinitePast());
      waiters_.emplace(ticket, std::move(waiter));
      ++backend_.activity().waiting_hosts;
      return;
    }
  }
  waiter->reply(ShuttingDown());
}

void WaitingRoom::Leave(const void* ticket) {
  Dismiss(ticket, nullptr, absl::CancelledError("the host has gone"));
}

void WaitingRoom::Review() {
  // While the catalog is down, hosts wait on and keep what they have.
  const auto snapshot = backend_.snapshots().Fresh();
  const absl::Time now = backend_.Now();
  std::vector<std::pair<const void*, std::shared_ptr<Waiter>>> due;
  absl::flat_hash_map<std::string, bool> has_turn;
  const auto may_have_news = [&](Waiter& waiter) {
    const Snapshot& latest = **snapshot;
    if (waiter.versions == latest.versions) return false;
    db::Versions with_turns = waiter.versions;
    with_turns.turns = latest.versions.turns;
    if (with_turns != latest.versions) return true;
    const auto [entry, added] = has_turn.try_emplace(waiter.cohort_id);
    if (added) entry->second = MayTakeTurn(latest, waiter.cohort_id);
    if (!entry->second) waiter.versions = latest.versions;
    return entry->second;
  };
  {
    const absl::MutexLock lock(&mutex_);
    if (snapshot.ok() && (*snapshot)->versions == quiet_versions_ &&
        now < quiet_until_) {
      return;
    }
    quiet_until_ = absl::InfiniteFuture();
    for (const auto& [ticket, waiter] : waiters_) {
      quiet_until_ = std::min(quiet_until_, waiter->deadline);
      if (waiter->deadline <= now ||
          (snapshot.ok() && may_have_news(*waiter))) {
        due.emplace_back(ticket, waiter);
      }
    }
    if (snapshot.ok() && due.empty()) {
      quiet_versions_ = (*snapshot)->versions;
    } else {
      quiet_until_ = now;
    }
  }
  for (const auto& [ticket, waiter] : due) {
    if (snapshot.ok()) {
      Review(ticket, waiter);
    } else {
      Dismiss(ticket, waiter.get(), snapshot.status());
    }
  }
}

void WaitingRoom::Review(const void* ticket,
                         const std::shared_ptr<Waiter>& waiter) {
  auto known =
      AuthorizeFromMemory(backend_, waiter->credentials, Access::kCheckIn);
  const absl::StatusOr<Call> call =
      known ? *std::move(known)
            : Authorize(backend_, waiter->credentials, Access::kCheckIn);
  absl::StatusOr<v1::CheckInResponse> answer =
      call.ok() ? CheckIn(*call, waiter->request) : call.status();
  if (HasNews(answer) || waiter->deadline <= backend_.Now()) {
    return Dismiss(ticket, waiter.get(), std::move(answer));
  }
  waiter->request.set_receipt(answer->receipt());
  waiter->cohort_id = CohortOf(answer->receipt());
  waiter->versions = call->snapshot->versions;
}

// A ticket can come to name a later wait, hence `expected`.
void WaitingRoom::Dismiss(const void* ticket, const Waiter* expected,
                          absl::StatusOr<v1::CheckInResponse> answer) {
  std::shared_ptr<Waiter> waiter;
  {
    const absl::MutexLock lock(&mutex_);
    const auto found = waiters_.find(ticket);
    if (found == waiters_.end()) return;
    if (expected != nullptr && found->second.get() != expected) return;
    waiter = std::move(found->second);
    waiters_.erase(found);
    --backend_.activity().waiting_hosts;
  }
  waiter->reply(std::move(answer));
}

void WaitingRoom::Close() {
  absl::ReleasableMutexLock lock(&mutex_);
  closed_ = true;
  const auto waiters = std::exchange(waiters_, {});
  lock.Release();
  for (const auto& [ticket, waiter] : waiters) waiter->reply(ShuttingDown());
}

}  // namespace gfxdepot::server
