#include "server/rpc/rpc.h"

#include <grpcpp/impl/codegen/proto_utils.h>

#include <utility>

#include "absl/time/clock.h"
#include "base/log.h"
#include "base/text.h"

namespace gfxdepot::server {
namespace {

using Serialization = grpc::SerializationTraits<google::protobuf::Message>;

// A client drops a trailer of over 8 KiB, and escaping can triple a message.
constexpr size_t kMaxMessageSize = 2000;

Credentials CredentialsOf(const Context& context,
                          const std::string& connection) {
  Credentials credentials;
  const auto header = context.client_metadata().find("authorization");
  if (header != context.client_metadata().end()) {
    credentials.secret =
        BearerSecret({header->second.data(), header->second.size()});
  }
  credentials.peer = connection.substr(0, connection.rfind(':'));
  return credentials;
}

// A failure of the server's own may name its files and its database.
absl::Status ForVisitor(const absl::Status& status) {
  if (absl::IsUnauthenticated(status) || absl::IsInvalidArgument(status) ||
      absl::IsCancelled(status) || ReasonOf(status) == "RATE_LIMITED") {
    return status;
  }
  LogWarning(status.message());
  return WithReason({status.code(), "the server failed; its log has the cause"},
                    ReasonOf(status));
}

}  // namespace

grpc::ByteBuffer Serialize(const google::protobuf::Message& message) {
  grpc::ByteBuffer bytes;
  bool owned = false;
  Serialization::Serialize(message, &bytes, &owned);
  return bytes;
}

Rpc::Rpc(const Setting& setting)
    : dispatcher_(setting.dispatcher),
      context_(setting.context),
      access_(setting.access),
      connection_(ConnectionOf(context_.peer())),
      credentials_(CredentialsOf(context_, connection_)),
      visitor_(access_ == Access::kVisit && !credentials_.secret),
      lane_(visitor_ ? Lane::kVisitors : setting.lane) {
  dispatcher_.connections().CountCalls(connection_, 1);
}

Rpc::~Rpc() {
  DropRequests();
  if (seated_) dispatcher_.seats().Leave(credentials_.peer);
  dispatcher_.connections().CountCalls(connection_, -1);
}

void Rpc::Begin() {
  if (!needs_token()) {
    dispatcher_.connections().NoteActive(connection_, absl::Now());
    return ReadRequest();
  }
  if (!credentials_.secret) {
    return End(RefusalOf(dispatcher_.backend(), credentials_));
  }
  const auto go_on = [this] {
    dispatcher_.connections().NoteToken(connection_);
    ReadRequest();
  };
  if (IsKnownToHave(dispatcher_.backend(), credentials_, access_)) {
    return go_on();
  }
  Run(Lane::kTokens, [this, go_on] {
    RETURN_IF_ERROR(LetIn().status());
    go_on();
    return absl::OkStatus();
  });
}

void Rpc::ReadRequest() {
  dispatcher_.intake().Begin(
      {connection_, needs_token(), absl::Now(),
       [this](const absl::Status& status) { End(status); }},
      [this](Intake::Ticket ticket) {
        ticket_ = ticket;
        StartRead(&request_);
      });
}

void Rpc::OnReadDone(bool ok) {
  const size_t size = ok ? request_.Length() : 0;
  if (!dispatcher_.intake().End(ticket_, size)) return;
  if (!ok) return OnLastRequestPast();
  if (visitor_) {
    if (size > kMaxRequestSizeWithoutToken) return End(TooLong(false));
    seated_ = dispatcher_.seats().TryTake(credentials_.peer);
    if (!seated_) return End(Busy());
  }
  // Those with no token must not use up others' room.
  if (!needs_token()) return OnRequest();
  if (!dispatcher_.intake().TryHold(size)) return End(Busy());
  held_bytes_ += size;
  OnRequest();
}

void Rpc::OnLastRequestPast() {
  End(context_.IsCancelled() ? absl::CancelledError()
                             : absl::InvalidArgumentError("no request came"));
}

absl::Status Rpc::Parse(google::protobuf::Message& request) {
  if (Serialization::Deserialize(&request_, &request).ok()) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError("that is not a " + request.GetTypeName());
}

void Rpc::DropRequests() {
  if (held_bytes_ == 0) return;
  dispatcher_.intake().Release(std::exchange(held_bytes_, 0));
}

void Rpc::Run(Lane lane, std::function<absl::Status()> task) {
  const bool taken =
      dispatcher_.TrySubmit(lane, [this, task = std::move(task)] {
        const absl::Status status =
            context_.IsCancelled() ? absl::CancelledError() : task();
        if (!status.ok()) End(visitor_ ? ForVisitor(status) : status);
      });
  if (!taken) End(Busy());
}

absl::StatusOr<Call> Rpc::LetIn() {
  return Authorize(dispatcher_.backend(), credentials_, access_);
}

void Rpc::Answer(const google::protobuf::Message& response) {
  if (access_ != Access::kPublic) ++dispatcher_.backend().activity().calls;
  DropRequests();
  response_ = Serialize(response);
  StartWriteAndFinish(&response_, {}, grpc::Status::OK);
}

void Rpc::End(const absl::Status& status) {
  if (access_ != Access::kPublic) {
    Activity& activity = dispatcher_.backend().activity();
    ++activity.calls;
    if (!status.ok()) ++activity.failed_calls;
  }
  if (status.ok()) return Finish(grpc::Status::OK);
  if (!visitor_ && (absl::IsInternal(status) || absl::IsUnknown(status) ||
                    ReasonOf(status) == "MISSING_DATA")) {
    LogWarning(status.message());
  }
  context_.AddTrailingMetadata("gfxdepot-reason", ReasonOf(status));
  Finish({static_cast<grpc::StatusCode>(status.code()),
          ValidUtf8(status.message().substr(0, kMaxMessageSize))});
}

}  // namespace gfxdepot::server
