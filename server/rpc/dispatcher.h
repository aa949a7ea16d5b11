// What the calls of one gRPC server share: the threads on which handlers may
// block, and the bounds on what waits for them.

#ifndef GFXDEPOT_SERVER_RPC_DISPATCHER_H_
#define GFXDEPOT_SERVER_RPC_DISPATCHER_H_

#include <atomic>
#include <functional>

#include "base/worker_pool.h"
#include "server/backend/backend.h"
#include "server/rpc/connections.h"
#include "server/rpc/intake.h"
#include "server/rpc/seats.h"

namespace gfxdepot::server {

// Each has its own threads, so that check-ins are answered however many
// transfers are going on, and however many unknown tokens are being tried, and
// so that no host waits behind a visitor.
enum class Lane { kTokens, kCatalog, kStore, kVisitors };

// Thread-safe. It must outlive the gRPC server.
class Dispatcher {
 public:
  explicit Dispatcher(Backend& backend);

  Backend& backend() { return backend_; }
  Connections& connections() { return connections_; }
  Intake& intake() { return intake_; }
  Seats& seats() { return seats_; }

  // False, without running it, if too many tasks are waiting in that lane.
  bool TrySubmit(Lane lane, std::function<void()> task);

 private:
  struct Queue {
    Queue(int threads, int limit) : limit(limit), pool(threads, limit) {}

    const int limit;
    std::atomic<int> waiting = 0;
    WorkerPool pool;
  };

  Backend& backend_;
  Connections connections_;
  Intake intake_;
  Seats seats_;
  Queue tokens_;
  Queue catalog_;
  Queue store_;
  Queue visitors_;
};

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_RPC_DISPATCHER_H_
