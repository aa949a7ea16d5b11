// The calls that outlast one handler: streams, and check-ins that wait. Each
// reactor deletes itself when its call is over.

#ifndef GFXDEPOT_SERVER_RPC_REACTORS_H_
#define GFXDEPOT_SERVER_RPC_REACTORS_H_

#include "server/fleet/waiting_room.h"
#include "server/publish/streams.h"
#include "server/rpc/dispatcher.h"

namespace gfxdepot::server {

// Sends a Stream, one message at a time.
template <typename Message>
class Download final : public grpc::ServerWriteReactor<Message> {
 public:
  using Open = std::function<absl::StatusOr<Stream<Message>>(const Call&)>;

  Download(Dispatcher& dispatcher, Context* context, const Open& open)
      : dispatcher_(dispatcher), context_(context) {
    dispatcher_.Run(Lane::kStore, context_, this, [=, this]() -> absl::Status {
      ASSIGN_OR_RETURN(const Call call,
                       dispatcher_.LetIn(*context_, Access::kDownload));
      ASSIGN_OR_RETURN(stream_, open(call));
      return SendNext();
    });
  }

  void OnWriteDone(bool ok) override {
    dispatcher_.Run(Lane::kStore, context_, this, [this, ok] {
      return ok ? SendNext() : absl::CancelledError("the client has gone");
    });
  }

  void OnDone() override { delete this; }

 private:
  absl::Status SendNext() {
    message_ = Message();
    ASSIGN_OR_RETURN(const bool more, stream_(message_));
    if (more) {
      this->StartWrite(&message_);
    } else {
      this->Finish(dispatcher_.Conclude(*context_, absl::OkStatus()));
    }
    return absl::OkStatus();
  }

  Dispatcher& dispatcher_;
  Context* const context_;
  Stream<Message> stream_;
  Message message_;
};

// Its messages are raw bytes, so that gRPC sends the shared pieces in place.
grpc::ServerWriteReactor<grpc::ByteBuffer>* StartPieces(
    Dispatcher& dispatcher, PiecesInFlight& in_flight, Context* context,
    const grpc::ByteBuffer* request);

// Reads nothing before the caller is let in.
grpc::ServerReadReactor<v1::CommitArtifactRequest>* StartCommit(
    Dispatcher& dispatcher, Context* context,
    v1::CommitArtifactResponse* response);

grpc::ServerUnaryReactor* StartCheckIn(Dispatcher& dispatcher,
                                       WaitingRoom& room, Context* context,
                                       const v1::CheckInRequest* request,
                                       v1::CheckInResponse* response);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_RPC_REACTORS_H_
