#include "server/rpc/health_service.h"

#include <atomic>
#include <utility>

#include "absl/time/clock.h"
#include "server/rpc/grpc/health/v1/health.pb.h"

namespace gfxdepot::server {
namespace {

using Request = grpc::health::v1::HealthCheckRequest;
using Response = grpc::health::v1::HealthCheckResponse;

constexpr char kStoreName[] = "store";
// Each may hold the 64 KiB that HTTP/2 lets it send unasked.
constexpr size_t kMaxWatches = 256;

Response ResponseOf(int status) {
  Response response;
  response.set_status(static_cast<Response::ServingStatus>(status));
  return response;
}

absl::Status ShuttingDown() {
  return absl::UnavailableError("the server is shutting down");
}

}  // namespace

class HealthService::Check final : public Rpc {
 public:
  Check(const Setting& setting, HealthService& service)
      : Rpc(setting), service_(service) {}

 private:
  void OnRequest() override {
    Request request;
    if (const absl::Status read = Parse(request); !read.ok()) return End(read);
    const int status = service_.StatusOf(request.service());
    if (status != Response::SERVICE_UNKNOWN) return Answer(ResponseOf(status));
    End(absl::NotFoundError("there is no such service"));
  }

  HealthService& service_;
};

// Whoever takes it out of `watches_` ends it.
class HealthService::Watch final : public Rpc {
 public:
  Watch(const Setting& setting, HealthService& service)
      : Rpc(setting), service_(service) {}

  using Rpc::End;

  // Under the service's lock. False if the caller has gone.
  bool Review() {
    if (context().IsCancelled()) return false;
    dispatcher().connections().NoteActive(connection(), absl::Now());
    const int status = service_.StatusOf(name_);
    if (status == told_ || writing_.exchange(true)) return true;
    told_ = status;
    message_ = Serialize(ResponseOf(status));
    StartWrite(&message_);
    return true;
  }

 private:
  void OnRequest() override {
    Request request;
    if (const absl::Status read = Parse(request); !read.ok()) return End(read);
    name_ = request.service();
    const absl::MutexLock lock(&service_.mutex_);
    if (service_.closed_) return End(ShuttingDown());
    if (service_.watches_.size() >= kMaxWatches) return End(Busy());
    service_.watches_.insert(this);
    Review();
  }

  void OnWriteDone(bool) override { writing_ = false; }

  HealthService& service_;
  std::string name_;
  int told_ = Response::UNKNOWN;
  std::atomic<bool> writing_ = false;
  grpc::ByteBuffer message_;
};

Rpc* HealthService::NewCheck(const Rpc::Setting& setting) {
  return new Check(setting, *this);
}

Rpc* HealthService::NewWatch(const Rpc::Setting& setting) {
  return new Watch(setting, *this);
}

void HealthService::Review() {
  const absl::MutexLock lock(&mutex_);
  std::erase_if(watches_, [](Watch* watch) {
    const bool gone = !watch->Review();
    if (gone) watch->End(absl::CancelledError());
    return gone;
  });
}

void HealthService::Close() {
  const absl::MutexLock lock(&mutex_);
  closed_ = true;
  for (Watch* watch : std::exchange(watches_, {})) watch->End(ShuttingDown());
}

int HealthService::StatusOf(const std::string& name) const {
  if (name != kStoreName && !names_.contains(name)) {
    return Response::SERVICE_UNKNOWN;
  }
  return (name == kStoreName ? health_.store() : health_.Readiness()).ok()
             ? Response::SERVING
             : Response::NOT_SERVING;
}

}  // namespace gfxdepot::server
