#include "server/rpc/dispatcher.h"

#include <algorithm>
#include <utility>

#include "os/machine.h"

namespace gfxdepot::server {
namespace {

// All these threads spend most of their time waiting for a disk or a peer.
constexpr int kTokenThreads = 4;
constexpr int kCatalogThreads = 16;
constexpr int kStoreThreadsPerCore = 4;
constexpr int kVisitorThreads = 4;
constexpr int kMaxBacklog = 50'000;
// Each of these calls may hold the 64 KiB that HTTP/2 lets it send unasked.
constexpr int kMaxUnknownTokens = 1000;

}  // namespace

Dispatcher::Dispatcher(Backend& backend)
    : backend_(backend),
      intake_([this](const std::string& connection) {
        return connections_.BytesReceived(connection);
      }),
      tokens_(kTokenThreads, kMaxUnknownTokens),
      catalog_(kCatalogThreads, kMaxBacklog),
      store_(std::min(kStoreThreadsPerCore * CoreCount(), 64), kMaxBacklog),
      visitors_(kVisitorThreads, Seats::kAll) {}

bool Dispatcher::TrySubmit(Lane lane, std::function<void()> task) {
  Queue& queue = lane == Lane::kTokens    ? tokens_
                 : lane == Lane::kCatalog ? catalog_
                 : lane == Lane::kStore   ? store_
                                          : visitors_;
  if (++queue.waiting > queue.limit) {
    --queue.waiting;
    return false;
  }
  queue.pool
      .Submit([&queue, task = std::move(task)] {
        --queue.waiting;
        task();
        return absl::OkStatus();
      })
      .IgnoreError();
  return true;
}

}  // namespace gfxdepot::server
