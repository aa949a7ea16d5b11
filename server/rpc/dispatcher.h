// Between gRPC's callback API and the handlers, which may block. Each kind of
// call is let in, run on a pool, and has its status converted, in one place.

#ifndef GFXDEPOT_SERVER_RPC_DISPATCHER_H_
#define GFXDEPOT_SERVER_RPC_DISPATCHER_H_

#include <grpcpp/server_context.h>
#include <grpcpp/support/server_callback.h>

#include <atomic>
#include <functional>
#include <utility>

#include "base/status.h"
#include "base/worker_pool.h"
#include "server/access/access.h"

namespace gfxdepot::server {

using Context = grpc::CallbackServerContext;

template <typename Request, typename Response>
using Handler = absl::StatusOr<Response> (*)(const Call&, const Request&);

// Calls that use the store have their own threads, so that check-ins are
// answered however many transfers are going on.
enum class Lane { kCatalog, kStore };

Credentials CredentialsOf(const Context& context);

// Thread-safe. It must outlive the gRPC server.
class Dispatcher {
 public:
  explicit Dispatcher(Backend& backend);

  Backend& backend() { return backend_; }

  absl::StatusOr<Call> LetIn(const Context& context, Access access) {
    return Authorize(backend_, CredentialsOf(context), access);
  }

  // Runs `task` on a pool and finishes the call if it fails, or at once if too
  // many are waiting. A task that succeeds has seen to the call itself.
  template <typename Reactor>
  void Run(Lane lane, Context* context, Reactor* reactor,
           std::function<absl::Status()> task) {
    Submit(lane, std::move(task), [=, this](const absl::Status& status) {
      reactor->Finish(Conclude(*context, status));
    });
  }

  // The status with which to finish a call. Its reason goes in the trailer.
  grpc::Status Conclude(Context& context, const absl::Status& status);

  template <typename Request, typename Response>
  grpc::ServerUnaryReactor* Unary(Lane lane, Access access,
                                  Handler<Request, Response> handler,
                                  Context* context, const Request* request,
                                  Response* response) {
    grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
    Run(lane, context, reactor, [=, this]() -> absl::Status {
      if (context->IsCancelled()) return absl::CancelledError();
      ASSIGN_OR_RETURN(const Call call, LetIn(*context, access));
      ASSIGN_OR_RETURN(*response, handler(call, *request));
      reactor->Finish(Conclude(*context, absl::OkStatus()));
      return absl::OkStatus();
    });
    return reactor;
  }

 private:
  void Submit(Lane lane, std::function<absl::Status()> task,
              std::function<void(const absl::Status&)> fail);

  Backend& backend_;
  std::atomic<int> backlog_ = 0;
  WorkerPool catalog_pool_;
  WorkerPool store_pool_;
};

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_RPC_DISPATCHER_H_
