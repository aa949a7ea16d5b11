#include "server/rpc/reactors.h"

#include <grpcpp/impl/codegen/proto_utils.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "artifact/limits.h"
#include "server/fleet/check_in.h"
#include "server/publish/publish_handlers.h"

namespace gfxdepot::server {
namespace {

class Commit final : public grpc::ServerReadReactor<v1::CommitArtifactRequest> {
 public:
  Commit(Dispatcher& dispatcher, Context* context,
         v1::CommitArtifactResponse* response)
      : dispatcher_(dispatcher), context_(context), response_(response) {
    dispatcher_.Run(Lane::kCatalog, context_, this, [this] {
      RETURN_IF_ERROR(dispatcher_.LetIn(*context_, Access::kPublish).status());
      StartRead(&part_);
      return absl::OkStatus();
    });
  }

  void OnReadDone(bool ok) override {
    dispatcher_.Run(Lane::kStore, context_, this,
                    [this, ok] { return ok ? Join() : Conclude(); });
  }

  void OnDone() override { delete this; }

 private:
  absl::Status Join() {
    size_ += part_.ByteSizeLong();
    if (size_ > artifact::kMaxManifestSize) {
      return artifact::OverLimit("the manifest", artifact::kMaxManifestSize,
                                 "bytes");
    }
    whole_.mutable_manifest_part()->append(part_.manifest_part());
    part_.clear_manifest_part();
    whole_.MergeFrom(part_);
    StartRead(&part_);
    return absl::OkStatus();
  }

  absl::Status Conclude() {
    // A stream that broke off may lack its signatures or its options.
    if (context_->IsCancelled()) return absl::CancelledError();
    ASSIGN_OR_RETURN(const Call call,
                     dispatcher_.LetIn(*context_, Access::kPublish));
    ASSIGN_OR_RETURN(*response_, CommitArtifact(call, whole_));
    Finish(dispatcher_.Conclude(*context_, absl::OkStatus()));
    return absl::OkStatus();
  }

  Dispatcher& dispatcher_;
  Context* const context_;
  v1::CommitArtifactResponse* const response_;
  v1::CommitArtifactRequest part_;
  v1::CommitArtifactRequest whole_;
  size_t size_ = 0;
};

class PatientCheckIn final : public grpc::ServerUnaryReactor {
 public:
  PatientCheckIn(Dispatcher& dispatcher, WaitingRoom& room, Context* context,
                 v1::CheckInResponse* response)
      : dispatcher_(dispatcher),
        room_(room),
        context_(context),
        response_(response) {}

  // The reactor may be gone as soon as it is in the room.
  void Enter(const Call& call, const Credentials& credentials,
             uint32_t wait_seconds,
             absl::StatusOr<v1::CheckInResponse> answer) {
    const auto cancelled = cancelled_;
    WaitingRoom& room = room_;
    room.Enter(cancelled.get(), call, credentials, wait_seconds,
               std::move(answer),
               [this](absl::StatusOr<v1::CheckInResponse> reply) {
                 if (reply.ok()) response_->Swap(&*reply);
                 Finish(dispatcher_.Conclude(*context_, reply.status()));
               });
    if (*cancelled) room.Leave(cancelled.get());
  }

  void OnCancel() override {
    *cancelled_ = true;
    room_.Leave(cancelled_.get());
  }

  void OnDone() override { delete this; }

 private:
  Dispatcher& dispatcher_;
  WaitingRoom& room_;
  Context* const context_;
  v1::CheckInResponse* const response_;
  // Its address is the ticket.
  const std::shared_ptr<std::atomic<bool>> cancelled_ =
      std::make_shared<std::atomic<bool>>(false);
};

// The slice holds the piece until gRPC has sent it.
grpc::Slice SliceOf(const EncodedPiece& piece) {
  return {const_cast<char*>(piece->data()), piece->size(),
          [](void* held) { delete static_cast<EncodedPiece*>(held); },
          new EncodedPiece(piece)};
}

Stream<grpc::ByteBuffer> AsBytes(Stream<std::vector<EncodedPiece>> stream) {
  return [stream = std::move(stream)](
             grpc::ByteBuffer& message) -> absl::StatusOr<bool> {
    std::vector<EncodedPiece> pieces;
    ASSIGN_OR_RETURN(const bool more, stream(pieces));
    std::vector<grpc::Slice> slices(pieces.size());
    std::ranges::transform(pieces, slices.begin(), SliceOf);
    message = grpc::ByteBuffer(slices.data(), slices.size());
    return more;
  };
}

}  // namespace

grpc::ServerWriteReactor<grpc::ByteBuffer>* StartPieces(
    Dispatcher& dispatcher, PiecesInFlight& in_flight, Context* context,
    const grpc::ByteBuffer* request) {
  return new Download<grpc::ByteBuffer>(
      dispatcher, context,
      [&in_flight,
       request](const Call& call) -> absl::StatusOr<Stream<grpc::ByteBuffer>> {
        grpc::ByteBuffer bytes = *request;
        v1::GetPiecesRequest parsed;
        if (!grpc::SerializationTraits<v1::GetPiecesRequest>::Deserialize(
                 &bytes, &parsed)
                 .ok()) {
          return absl::InvalidArgumentError("that is not a GetPiecesRequest");
        }
        ASSIGN_OR_RETURN(auto stream, GetPieces(call, parsed, in_flight));
        return AsBytes(std::move(stream));
      });
}

grpc::ServerReadReactor<v1::CommitArtifactRequest>* StartCommit(
    Dispatcher& dispatcher, Context* context,
    v1::CommitArtifactResponse* response) {
  return new Commit(dispatcher, context, response);
}

grpc::ServerUnaryReactor* StartCheckIn(Dispatcher& dispatcher,
                                       WaitingRoom& room, Context* context,
                                       const v1::CheckInRequest* request,
                                       v1::CheckInResponse* response) {
  auto* reactor = new PatientCheckIn(dispatcher, room, context, response);
  Backend& backend = dispatcher.backend();
  Credentials credentials = CredentialsOf(*context);
  // The usual check-in is answered on this thread.
  auto known = AuthorizeFromMemory(backend, credentials, Access::kCheckIn);
  if (known && !known->ok()) {
    reactor->Finish(dispatcher.Conclude(*context, known->status()));
    return reactor;
  }
  if (auto same = known ? CheckInFromMemory(**known, *request) : std::nullopt) {
    reactor->Enter(**known, credentials, request->wait_seconds(),
                   *std::move(same));
    return reactor;
  }
  dispatcher.Run(
      Lane::kCatalog, context, reactor,
      [=, &backend, credentials = std::move(credentials)]() -> absl::Status {
        ASSIGN_OR_RETURN(const Call call,
                         Authorize(backend, credentials, Access::kCheckIn));
        reactor->Enter(call, credentials, request->wait_seconds(),
                       CheckIn(call, *request));
        return absl::OkStatus();
      });
  return reactor;
}

}  // namespace gfxdepot::server
