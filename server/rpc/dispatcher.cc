#include "server/rpc/dispatcher.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "os/machine.h"

namespace gfxdepot::server {
namespace {

// Both kinds of thread spend most of their time waiting for a disk or a peer.
constexpr int kCatalogThreads = 16;
constexpr int kStoreThreadsPerCore = 4;
constexpr int kMaxBacklog = 50'000;
// A client drops a trailer of over 8 KiB, and escaping can triple a message.
constexpr size_t kMaxMessageSize = 2000;

}  // namespace

Credentials CredentialsOf(const Context& context) {
  Credentials credentials;
  const auto header = context.client_metadata().find("authorization");
  if (header != context.client_metadata().end()) {
    credentials.secret =
        BearerSecret({header->second.data(), header->second.size()});
  }
  credentials.peer = context.peer();
  credentials.peer.resize(
      std::min(credentials.peer.rfind(':'), credentials.peer.size()));
  return credentials;
}

Dispatcher::Dispatcher(Backend& backend)
    : backend_(backend),
      catalog_pool_(kCatalogThreads, kMaxBacklog),
      store_pool_(std::min(kStoreThreadsPerCore * CoreCount(), 64),
                  kMaxBacklog) {}

grpc::Status Dispatcher::Conclude(Context& context,
                                  const absl::Status& status) {
  ++backend_.activity().calls;
  if (status.ok()) return grpc::Status::OK;
  ++backend_.activity().failed_calls;
  if (absl::IsInternal(status) || absl::IsUnknown(status) ||
      ReasonOf(status) == "MISSING_DATA") {
    LogWarning(status.message());
  }
  context.AddTrailingMetadata("gfxdepot-reason", ReasonOf(status));
  return {static_cast<grpc::StatusCode>(status.code()),
          ValidUtf8(status.message().substr(0, kMaxMessageSize))};
}

void Dispatcher::Submit(Lane lane, std::function<absl::Status()> task,
                        std::function<void(const absl::Status&)> fail) {
  if (++backlog_ > kMaxBacklog) {
    --backlog_;
    return fail(WithReason(absl::ResourceExhaustedError(
                               "the server is busy; try again in a moment"),
                           "RATE_LIMITED"));
  }
  WorkerPool& pool = lane == Lane::kStore ? store_pool_ : catalog_pool_;
  pool.Submit([this, task = std::move(task), fail = std::move(fail)] {
        --backlog_;
        if (const absl::Status status = task(); !status.ok()) fail(status);
        return absl::OkStatus();
      })
      .IgnoreError();
}

}  // namespace gfxdepot::server
