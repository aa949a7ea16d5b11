// One gRPC call, between the callback API and the handlers, which may block.
//
// Every method is served as a stream of bytes in both directions, which is all
// that it is on the wire. Only so can a caller be refused before its request is
// read.

#ifndef GFXDEPOT_SERVER_RPC_RPC_H_
#define GFXDEPOT_SERVER_RPC_RPC_H_

#include <google/protobuf/message.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/server_callback.h>

#include <functional>
#include <string>

#include "server/access/access.h"
#include "server/rpc/dispatcher.h"

namespace gfxdepot::server {

using Context = grpc::CallbackServerContext;

grpc::ByteBuffer Serialize(const google::protobuf::Message& message);

// It deletes itself when its call is over, so a subclass must not touch itself
// after Answer or End, nor after a call that may lead to them.
class Rpc : public grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer> {
 public:
  struct Setting {
    Dispatcher& dispatcher;
    Context& context;
    Access access;
    Lane lane;
  };

  explicit Rpc(const Setting& setting);
  ~Rpc() override;

  // Reads the first request, if the caller may make this call.
  void Begin();

 protected:
  // These two run on gRPC's threads, and must not block.
  virtual void OnRequest() = 0;
  virtual void OnLastRequestPast();

  void ReadRequest();
  // Of the request that came last.
  absl::Status Parse(google::protobuf::Message& request);
  // The memory of those so far no longer counts.
  void DropRequests();

  // Runs `task` where it may block, and ends the call if it fails. One that
  // succeeds has seen to the call itself.
  void Run(std::function<absl::Status()> task) { Run(lane_, std::move(task)); }
  // The caller, as of now. It may block.
  absl::StatusOr<Call> LetIn();

  void Answer(const google::protobuf::Message& response);
  // A failure's reason goes in the trailer.
  void End(const absl::Status& status);

  Dispatcher& dispatcher() const { return dispatcher_; }
  const Context& context() const { return context_; }
  const Credentials& credentials() const { return credentials_; }
  const std::string& connection() const { return connection_; }

 private:
  void OnReadDone(bool ok) final;
  void OnDone() final { delete this; }
  bool needs_token() const { return access_ != Access::kPublic && !visitor_; }
  void Run(Lane lane, std::function<absl::Status()> task);

  Dispatcher& dispatcher_;
  Context& context_;
  const Access access_;
  const std::string connection_;
  const Credentials credentials_;
  // It downloads with no token.
  const bool visitor_;
  const Lane lane_;
  bool seated_ = false;
  Intake::Ticket ticket_ = 0;
  size_t held_bytes_ = 0;
  grpc::ByteBuffer request_;
  grpc::ByteBuffer response_;
};

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_RPC_RPC_H_
