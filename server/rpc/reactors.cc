#include "server/rpc/reactors.h"

#include <algorithm>
#include <atomic>
#include <optional>
#include <vector>

#include "artifact/limits.h"
#include "base/message.h"
#include "server/fleet/check_in.h"
#include "server/publish/publish_handlers.h"

namespace gfxdepot::server {
namespace {

using google::protobuf::Message;

class Unary final : public Rpc {
 public:
  Unary(const Setting& setting, UnaryHandler handler)
      : Rpc(setting), handler_(handler) {}

 private:
  void OnRequest() override {
    Run([this]() -> absl::Status {
      ASSIGN_OR_RETURN(const Call call, LetIn());
      ASSIGN_OR_RETURN(
          const auto response,
          handler_(call, [this](Message& request) { return Parse(request); }));
      Answer(*response);
      return absl::OkStatus();
    });
  }

  const UnaryHandler handler_;
};

// Sends a Stream, one message at a time.
class Download final : public Rpc {
 public:
  using Open = std::function<absl::StatusOr<Stream<grpc::ByteBuffer>>(
      const Call&, Parser)>;

  Download(const Setting& setting, Open open)
      : Rpc(setting), open_(std::move(open)) {}

 private:
  void OnRequest() override {
    Run([this]() -> absl::Status {
      ASSIGN_OR_RETURN(const Call call, LetIn());
      ASSIGN_OR_RETURN(stream_, open_(call, [this](Message& request) {
                         return Parse(request);
                       }));
      DropRequests();
      return SendNext();
    });
  }

  void OnWriteDone(bool ok) override {
    if (!ok) return End(absl::CancelledError("the client has gone"));
    Run([this] { return SendNext(); });
  }

  absl::Status SendNext() {
    message_.Clear();
    ASSIGN_OR_RETURN(const bool more, stream_(message_));
    if (more) {
      StartWrite(&message_);
    } else {
      End(absl::OkStatus());
    }
    return absl::OkStatus();
  }

  const Open open_;
  Stream<grpc::ByteBuffer> stream_;
  grpc::ByteBuffer message_;
};

// The slice holds the piece until gRPC has sent it.
grpc::Slice SliceOf(const EncodedPiece& piece) {
  return {const_cast<char*>(piece->data()), piece->size(),
          [](void* held) { delete static_cast<EncodedPiece*>(held); },
          new EncodedPiece(piece)};
}

grpc::ByteBuffer Join(const std::vector<EncodedPiece>& pieces) {
  std::vector<grpc::Slice> slices(pieces.size());
  std::ranges::transform(pieces, slices.begin(), SliceOf);
  return {slices.data(), slices.size()};
}

template <typename Item, typename Encode>
absl::StatusOr<Stream<grpc::ByteBuffer>> AsBytes(
    absl::StatusOr<Stream<Item>> opened, Encode* encode) {
  ASSIGN_OR_RETURN(Stream<Item> stream, std::move(opened));
  return [stream = std::move(stream),
          encode](grpc::ByteBuffer& message) -> absl::StatusOr<bool> {
    Item item;
    ASSIGN_OR_RETURN(const bool more, stream(item));
    message = encode(item);
    return more;
  };
}

class Commit final : public Rpc {
 public:
  using Rpc::Rpc;

 private:
  void OnRequest() override {
    Run([this]() -> absl::Status {
      v1::CommitArtifactRequest part;
      RETURN_IF_ERROR(Parse(part));
      size_ += part.ByteSizeLong();
      if (size_ > artifact::kMaxManifestSize) {
        return artifact::OverLimit("the manifest", artifact::kMaxManifestSize,
                                   "bytes");
      }
      whole_.mutable_manifest_part()->append(part.manifest_part());
      part.clear_manifest_part();
      whole_.MergeFrom(part);
      ReadRequest();
      return absl::OkStatus();
    });
  }

  // Run does nothing for a stream that broke off, and so may lack its
  // signatures or its options.
  void OnLastRequestPast() override {
    Run([this]() -> absl::Status {
      ASSIGN_OR_RETURN(const Call call, LetIn());
      ASSIGN_OR_RETURN(const auto response, CommitArtifact(call, whole_));
      Answer(response);
      return absl::OkStatus();
    });
  }

  v1::CommitArtifactRequest whole_;
  size_t size_ = 0;
};

class PatientCheckIn final : public Rpc {
 public:
  PatientCheckIn(const Setting& setting, WaitingRoom& room)
      : Rpc(setting), room_(room) {}

 private:
  void OnRequest() override {
    auto request = NewOnArena<v1::CheckInRequest>();
    if (const absl::Status read = Parse(*request); !read.ok()) return End(read);
    // The usual check-in is answered on this thread.
    auto known = AuthorizeFromMemory(dispatcher().backend(), credentials(),
                                     Access::kCheckIn);
    if (known && !known->ok()) return End(known->status());
    if (auto same =
            known ? CheckInFromMemory(**known, *request) : std::nullopt) {
      return Enter(**known, *request, *std::move(same));
    }
    Run([this, request]() -> absl::Status {
      ASSIGN_OR_RETURN(const Call call, LetIn());
      Enter(call, *request, CheckIn(call, *request));
      return absl::OkStatus();
    });
  }

  // The reactor may be gone as soon as it is in the room.
  void Enter(const Call& call, const v1::CheckInRequest& request,
             absl::StatusOr<v1::CheckInResponse> answer) {
    DropRequests();
    const auto cancelled = cancelled_;
    WaitingRoom& room = room_;
    room.Enter(cancelled.get(), call, credentials(), request, std::move(answer),
               [this](const absl::StatusOr<v1::CheckInResponse>& reply) {
                 reply.ok() ? Answer(*reply) : End(reply.status());
               });
    if (*cancelled) room.Leave(cancelled.get());
  }

  void OnCancel() override {
    *cancelled_ = true;
    room_.Leave(cancelled_.get());
  }

  WaitingRoom& room_;
  // Its address is the ticket.
  const std::shared_ptr<std::atomic<bool>> cancelled_ =
      std::make_shared<std::atomic<bool>>(false);
};

}  // namespace

Rpc* NewUnary(const Rpc::Setting& setting, UnaryHandler handler) {
  return new Unary(setting, handler);
}

Rpc* NewGetManifest(const Rpc::Setting& setting) {
  return new Download(
      setting,
      [](const Call& call,
         Parser parse) -> absl::StatusOr<Stream<grpc::ByteBuffer>> {
        v1::GetManifestRequest request;
        RETURN_IF_ERROR(parse(request));
        return AsBytes(GetManifest(call, request), Serialize);
      });
}

Rpc* NewGetPieces(const Rpc::Setting& setting, PiecesInFlight& in_flight,
                  PublicPieces& public_pieces) {
  return new Download(
      setting,
      [&in_flight, &public_pieces](const Call& call, Parser parse)
          -> absl::StatusOr<Stream<grpc::ByteBuffer>> {
        v1::GetPiecesRequest request;
        RETURN_IF_ERROR(parse(request));
        return AsBytes(GetPieces(call, request, in_flight, public_pieces),
                       Join);
      });
}

Rpc* NewCommit(const Rpc::Setting& setting) { return new Commit(setting); }

Rpc* NewCheckIn(const Rpc::Setting& setting, WaitingRoom& room) {
  return new PatientCheckIn(setting, room);
}

}  // namespace gfxdepot::server
