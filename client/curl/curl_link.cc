// Links through libcurl's HTTP/2. Calls that run at once each have a
// connection.

#include <google/protobuf/empty.pb.h>

#include <algorithm>
#include <chrono>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "client/curl/transfer.h"
#include "client/link.h"

namespace gfxdepot::client {
namespace {

class Stopwatch {
 public:
  absl::Duration elapsed() const {
    return absl::FromChrono(std::chrono::steady_clock::now() - start_);
  }

 private:
  std::chrono::steady_clock::time_point start_ =
      std::chrono::steady_clock::now();
};

// libcurl does not tell when HTTP/2's own ping is answered. So this is a call
// that costs a server nothing, and any answer to it will do.
class Ping {
 public:
  Ping(CURLM* multi, const Route& route)
      : transfer_(multi, route, "/grpc.health.v1.Health/Check", "", exchange_) {
  }

  const Transfer& transfer() const { return transfer_; }
  absl::Duration age() const { return age_.elapsed(); }

 private:
  google::protobuf::Empty request_;
  google::protobuf::Empty response_;
  const Exchange exchange_ = {{&request_}, &response_};
  Transfer transfer_;
  const Stopwatch age_;
};

// One connection, for one call at a time.
class Session {
 public:
  explicit Session(const Route& route) : route_(route) {
    // A ping must travel on the connection that it is to test.
    curl_multi_setopt(multi(), CURLMOPT_MAX_TOTAL_CONNECTIONS, 1L);
  }

  CURLM* multi() const { return multi_.get(); }

  // Until a server has answered, nothing is sent that it might act on. Nothing
  // if one has.
  std::optional<Ending> Connect(const std::stop_token& stop) {
    Ping ping(multi(), route_);
    const absl::Duration limit =
        std::min(3 * kConnectTimeout, route_.options.stall_timeout);
    while (!ping.transfer().done()) {
      if (stop.stop_requested() || ping.age() >= limit) {
        return Lost(LinkFault::kSilent, /*sent=*/false);
      }
      Work(limit - ping.age());
    }
    if (ping.transfer().answered()) return std::nullopt;
    Ending ending = ping.transfer().ending();
    ending.sent = false;
    if (ending.fault == LinkFault::kRejected) ending.fault = LinkFault::kOther;
    return ending;
  }

  Ending Await(const Transfer& call, absl::Duration patience,
               const std::stop_token& stop) {
    const absl::Duration stall = route_.options.stall_timeout;
    std::optional<Ping> ping;
    // Since the call last got further, and since any sign of life.
    Stopwatch idle;
    Stopwatch silent;
    for (uint64_t progress = 0; !call.done();) {
      if (std::exchange(progress, call.progress()) != call.progress()) {
        idle = silent = {};
      }
      if (ping && ping->transfer().answered()) {
        ping.reset();
        silent = {};
      }
      if (stop.stop_requested() || idle.elapsed() >= patience) {
        return Lost(LinkFault::kOutOfPatience, call.sent());
      }
      if (!ping && silent.elapsed() >= stall * 2 / 3) {
        ping.emplace(multi(), route_);
      }
      // The ping has its time even if this process was suspended before it.
      const absl::Duration left =
          ping ? std::max(stall - silent.elapsed(), stall / 3 - ping->age())
               : stall * 2 / 3 - silent.elapsed();
      if (ping && left <= absl::ZeroDuration()) {
        return Lost(LinkFault::kStalled, call.sent());
      }
      Work(std::min(left, patience - idle.elapsed()));
    }
    return call.ending();
  }

 private:
  static Ending Lost(LinkFault fault, bool sent) {
    return {absl::UnavailableError(""), "", sent, fault};
  }

  // Waits for the network, or a stop, and does what it calls for.
  void Work(absl::Duration longest) {
    curl_multi_poll(
        multi(), nullptr, 0,
        std::clamp<int64_t>(absl::ToInt64Milliseconds(longest), 1, 60'000),
        nullptr);
    int running = 0;
    curl_multi_perform(multi(), &running);
    Transfer::Collect(multi());
  }

  const Route& route_;
  const std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi_ = {
      curl_multi_init(), curl_multi_cleanup};
};

class CurlLink final : public Link {
 public:
  CurlLink(const Address& address, const LinkOptions& options)
      : route_(address, options) {
    [[maybe_unused]] static const CURLcode started =
        curl_global_init(CURL_GLOBAL_DEFAULT);
  }

  Outcome Try(const Exchange& exchange, const std::string& token,
              absl::Duration patience,
              const std::stop_token& stop) const override {
    const absl::StatusOr<std::string> path = MethodPath(exchange);
    if (!path.ok()) return {path.status()};
    std::unique_ptr<Session> session = TakeIdleSession();
    const bool is_new = session == nullptr;
    if (is_new) session = std::make_unique<Session>(route_);
    std::optional<Ending> ending;
    {
      const std::stop_callback wake(
          stop, [&] { curl_multi_wakeup(session->multi()); });
      if (is_new) ending = session->Connect(stop);
      if (!ending) {
        Transfer call(session->multi(), route_, *path, token, exchange);
        ending = session->Await(call, patience, stop);
        if (!call.answer().received().ok()) {
          return {call.answer().received(), /*sent=*/true};
        }
      }
    }
    if (ending->failure.ok() || !ending->reason.empty()) {
      const absl::MutexLock lock(&mutex_);
      idle_.push_back(std::move(session));
    }
    if (ending->failure.ok()) return {absl::OkStatus(), /*sent=*/true};
    if (stop.stop_requested()) {
      return {absl::CancelledError("cancelled"), ending->sent};
    }
    return OutcomeOf(*ending, route_.address, route_.tls, *path);
  }

 private:
  // Null if there is none.
  std::unique_ptr<Session> TakeIdleSession() const {
    const absl::MutexLock lock(&mutex_);
    if (idle_.empty()) return nullptr;
    std::unique_ptr<Session> session = std::move(idle_.back());
    idle_.pop_back();
    return session;
  }

  const Route route_;
  mutable absl::Mutex mutex_;
  mutable std::vector<std::unique_ptr<Session>> idle_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

std::shared_ptr<const Link> OpenLink(const Address& address,
                                     const LinkOptions& options) {
  return std::make_shared<CurlLink>(address, options);
}

}  // namespace gfxdepot::client
