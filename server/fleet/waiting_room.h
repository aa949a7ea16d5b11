// Check-ins that wait for another offer. They hold memory, but no thread.

#ifndef GFXDEPOT_SERVER_FLEET_WAITING_ROOM_H_
#define GFXDEPOT_SERVER_FLEET_WAITING_ROOM_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "absl/synchronization/mutex.h"
#include "proto/hosts.pb.h"
#include "server/access/access.h"
#include "server/backend/backend.h"

namespace gfxdepot::server {

inline constexpr absl::Duration kLongestWait = absl::Minutes(10);

// Thread-safe.
class WaitingRoom {
 public:
  using Reply = std::function<void(absl::StatusOr<v1::CheckInResponse>)>;

  explicit WaitingRoom(Backend& backend) : backend_(backend) {}

  // Calls `reply` exactly once: at once if `answer` has news or the host asked
  // for no wait, and otherwise with news, at the deadline, or on Leave.
  // `ticket` is the caller's name for this wait.
  void Enter(const void* ticket, const Call& call,
             const Credentials& credentials, const v1::CheckInRequest& request,
             absl::StatusOr<v1::CheckInResponse> answer, Reply reply);

  // Ends a wait, if it is still going on.
  void Leave(const void* ticket);

  // Answers those whose offer has changed or whose time is up. A turn that is
  // taken or freed concerns only the cohorts that can have one. For one thread.
  void Review();

  // Sends everyone away, now and from now on, to try another replica.
  void Close();

 private:
  struct Waiter {
    Credentials credentials;
    // What the host would send if it asked again now.
    v1::CheckInRequest request;
    std::string cohort_id;
    // Its offer was unchanged as of these.
    db::Versions versions;
    absl::Time deadline;
    Reply reply;
  };

  void Review(const void* ticket, const std::shared_ptr<Waiter>& waiter);
  void Dismiss(const void* ticket, const Waiter* expected,
               absl::StatusOr<v1::CheckInResponse> answer);

  Backend& backend_;
  absl::Mutex mutex_;
  std::map<const void*, std::shared_ptr<Waiter>> waiters_
      ABSL_GUARDED_BY(mutex_);
  // While the versions stay these, nobody has to be looked at before that time.
  db::Versions quiet_versions_ ABSL_GUARDED_BY(mutex_);
  absl::Time quiet_until_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_FLEET_WAITING_ROOM_H_
