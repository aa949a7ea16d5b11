// Calls to a server, or to whichever of its replicas answers.

#ifndef GFXDEPOT_CLIENT_CONNECTION_H_
#define GFXDEPOT_CLIENT_CONNECTION_H_

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/address.h"
#include "base/status.h"
#include "client/link.h"

namespace gfxdepot::client {

struct ConnectionOptions {
  // At least one. They are tried in order, from the last that answered.
  std::vector<Address> addresses;
  // Printable ASCII.
  std::string token = {};
  LinkOptions link = {};
  // How long a transfer that has lost its server keeps looking for one.
  absl::Duration retry_time = absl::Seconds(30);
  // Hears of each failure that is about to be tried again, from any thread.
  std::function<void(absl::string_view)> on_retry = {};
  std::function<decltype(OpenLink)> open_link = OpenLink;
  // For one of a fleet: the addresses are tried in an order of its own, and so
  // long after a failover it goes back to the first.
  bool spread = false;
  absl::Duration return_time = absl::Hours(1);
};

// What to do when a call is interrupted.
enum class Repeat {
  // For changes that must not be made twice.
  kIfUnsent,
  kAtEachAddress,
  // As kAtEachAddress and then, if a server has ever answered, for retry_time.
  kPersistently,
};

struct CallOptions {
  Repeat repeat = Repeat::kAtEachAddress;
  // How long a live server may take over each message. A dead or stalled link
  // is found sooner. The default is ten stall timeouts, or ten minutes if that
  // is more.
  std::optional<absl::Duration> patience = {};
  // In place of the connection's.
  std::optional<std::string> token = {};
  std::stop_token stop = {};
  // If a proxy turns it away, give the reason PROXY_REFUSED at once.
  bool can_shrink = false;
};

// Connects on first use. Calls give the server's status with its reason, or
// kUnavailable when none answers. They wait out a rate limit. Thread-safe.
class Connection {
 public:
  explicit Connection(ConnectionOptions options);

  // Calls the method that takes this request.
  template <typename Response>
  absl::StatusOr<Response> Call(const google::protobuf::Message& request,
                                const CallOptions& options = {}) {
    Response response;
    RETURN_IF_ERROR(Run({{&request}, &response}, options));
    return response;
  }

  // The pages of a list as one: all of them, or the first `limit` items.
  template <typename Response, typename Request>
  absl::StatusOr<Response> List(Request request, int64_t limit = 0) {
    constexpr int64_t kPageSize = 1000;
    Response all;
    if (limit < 0) return absl::InvalidArgumentError("the limit is negative");
    for (int64_t asked = 0; limit == 0 || asked < limit; asked += kPageSize) {
      request.set_page_size(limit == 0 ? kPageSize
                                       : std::min(kPageSize, limit - asked));
      ASSIGN_OR_RETURN(const auto page, Call<Response>(request));
      all.MergeFrom(page);
      all.set_next_page_token(page.next_page_token());
      if (page.next_page_token().empty()) break;
      request.set_page_token(page.next_page_token());
    }
    return all;
  }

  // For streams. A repeat sends the requests as they are by then, so `receive`
  // can resume by shortening the first; that also renews the retry time.
  absl::Status Run(const Exchange& exchange, const CallOptions& options = {});

  // Ends the calls in progress, and all later ones, with kCancelled.
  void Cancel() { stop_.request_stop(); }

 private:
  struct Route {
    std::shared_ptr<const Link> link;
    size_t address;
    // It has served before, so its failure may only mean that it went stale.
    bool used;
  };

  Route CurrentRoute();
  void Abandon(const Route& route, bool stalled);

  const ConnectionOptions options_;
  std::stop_source stop_;
  std::atomic<bool> answered_ = false;
  std::atomic<bool> sends_bulk_ = false;

  absl::Mutex mutex_;
  LinkOptions link_options_ ABSL_GUARDED_BY(mutex_) = options_.link;
  size_t address_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Time failover_time_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<const Link> link_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace gfxdepot::client

#endif  // GFXDEPOT_CLIENT_CONNECTION_H_
