// Links through the gRPC library, whose headers no other client code sees.

#include <google/protobuf/message.h>
#include <grpc/support/log.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/base/call_once.h"
#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "client/link.h"
#include "os/this_process.h"

namespace gfxdepot::client {
namespace {

using google::protobuf::Message;

int Milliseconds(absl::Duration duration) {
  return absl::ToInt64Milliseconds(
      std::clamp(duration, absl::Milliseconds(100), absl::Hours(24)));
}

// gRPC would print what the statuses say anyway.
void SilenceGrpc() {
  static absl::once_flag once;
  absl::call_once(once, [] {
    if (GetVariable("GRPC_VERBOSITY")) return;
    gpr_set_log_function([](gpr_log_func_args*) {});
  });
}

grpc::ChannelArguments ArgumentsFor(const Address& address,
                                    absl::Duration stall_timeout) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxResponseSize);
  // A new link starts afresh, without the back-off of the one that it replaces.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // Despite its name, this bounds the time to connect.
  const int connect = Milliseconds(std::min(kConnectTimeout, stall_timeout));
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, connect);
  arguments.SetInt(GRPC_ARG_DNS_ARES_QUERY_TIMEOUT_MS, 2 * connect);
  // Any byte that arrives puts off the ping, so a slow link is not a dead one.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS,
                   Milliseconds(stall_timeout * 2 / 3));
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS,
                   Milliseconds(stall_timeout / 3));
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  if (address.loopback()) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return arguments;
}

// Every kind of call is a stream in both directions on the wire. This one has
// a single operation pending at a time, so that each can have its own deadline.
class Rpc {
 public:
  Rpc(const std::shared_ptr<grpc::Channel>& channel, const std::string& path,
      const std::string& token, absl::Duration patience)
      : patience_(patience) {
    if (!token.empty()) {
      context_.AddMetadata("authorization", "Bearer " + token);
    }
    stream_ = grpc::TemplatedGenericStub<Message, Message>(channel).PrepareCall(
        &context_, path, &queue_);
  }

  bool Start() {
    stream_->StartCall(this);
    return Await();
  }
  bool Write(const Message& request, bool last) {
    grpc::WriteOptions options;
    if (last) options.set_last_message();
    stream_->Write(request, options, this);
    return Await();
  }
  bool Read(Message* response) {
    stream_->Read(response, this);
    return Await();
  }
  grpc::Status Finish() {
    grpc::Status status;
    stream_->Finish(&status, this);
    Await();
    return status;
  }
  void Cancel() { context_.TryCancel(); }

  bool timed_out() const { return timed_out_; }

  // Empty unless a gfxdepot server ended the call with an error.
  std::string Reason() const {
    const auto& metadata = context_.GetServerTrailingMetadata();
    const auto found = metadata.find(kReasonKey);
    if (found == metadata.end()) return "";
    return {found->second.data(), found->second.size()};
  }

 private:
  bool Await() {
    void* tag = nullptr;
    bool ok = false;
    if (queue_.AsyncNext(&tag, &ok,
                         absl::ToChronoTime(absl::Now() + patience_)) ==
        grpc::CompletionQueue::TIMEOUT) {
      timed_out_ = true;
      Cancel();
      queue_.Next(&tag, &ok);
    }
    return ok;
  }

  absl::Duration patience_;
  bool timed_out_ = false;
  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<Message, Message>> stream_;
};

// gRPC tells only in words.
LinkFault FaultOf(const std::string& message, bool sent) {
  using Signs = std::vector<std::pair<absl::string_view, LinkFault>>;
  const Signs signs =
      sent ? Signs{{"Connection refused", LinkFault::kRefused},
                   // A ping went unanswered, or TCP could not deliver for as
                   // long.
                   {"keepalive", LinkFault::kStalled},
                   {"timed out", LinkFault::kStalled},
                   // A proxy's 413, or only the end of the stream that follows.
                   {"status: 413", LinkFault::kRejected},
                   {"RST_STREAM", LinkFault::kRejected}}
           : Signs{{"Connection refused", LinkFault::kRefused},
                   {"DNS resolution failed", LinkFault::kUnknownName},
                   {"certificate verify failed", LinkFault::kUntrusted},
                   {"is not in peer certificate", LinkFault::kMisnamed},
                   {"Failed to create secure", LinkFault::kBadFiles},
                   {"http1.x", LinkFault::kOldHttp},
                   {"wrong version number", LinkFault::kNoTls},
                   {"Timeout", LinkFault::kSilent},
                   {"timeout", LinkFault::kSilent},
                   {"timed out", LinkFault::kSilent}};
  for (const auto& [words, fault] : signs) {
    if (absl::StrContains(message, words)) return fault;
  }
  return LinkFault::kOther;
}

class GrpcLink final : public Link {
 public:
  GrpcLink(Address address, const LinkOptions& options)
      : address_(std::move(address)), tls_(UsesTls(address_, options)) {
    SilenceGrpc();
    channel_ = grpc::CreateCustomChannel(
        "dns:///" + address_.text(),
        tls_ ? grpc::SslCredentials(
                   {options.ca_pem, options.key_pem, options.certificate_pem})
             : grpc::InsecureChannelCredentials(),
        ArgumentsFor(address_, options.stall_timeout));
  }

  Outcome Try(const Exchange& exchange, const std::string& token,
              absl::Duration patience,
              const std::stop_token& stop) const override {
    const absl::StatusOr<std::string> path = MethodPath(exchange);
    if (!path.ok()) return {path.status()};
    Rpc rpc(channel_, *path, token, patience);
    const std::stop_callback on_stop(stop, [&rpc] { rpc.Cancel(); });

    const bool sent = rpc.Start();
    bool open = sent;
    for (size_t i = 0; open && i < exchange.requests.size(); ++i) {
      open =
          rpc.Write(*exchange.requests[i], i + 1 == exchange.requests.size());
    }
    absl::Status received;
    for (size_t i = 0; received.ok() && rpc.Read(exchange.response); ++i) {
      if (exchange.receive) received = exchange.receive(i);
    }
    if (!received.ok()) rpc.Cancel();
    const grpc::Status ending = rpc.Finish();

    if (!received.ok() || ending.ok()) return {received, sent};
    if (stop.stop_requested()) return {absl::CancelledError("cancelled"), sent};
    std::string words = ending.error_message();
    const LinkFault fault =
        rpc.timed_out() ? LinkFault::kOutOfPatience : FaultOf(words, sent);
    const size_t detail = words.find("last error: ");
    if (!sent && detail != std::string::npos) words.erase(0, detail + 12);
    return OutcomeOf(
        {absl::Status(static_cast<absl::StatusCode>(ending.error_code()),
                      words),
         rpc.Reason(), sent, fault},
        address_, tls_, *path);
  }

 private:
  const Address address_;
  const bool tls_;
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace

std::shared_ptr<const Link> OpenLink(const Address& address,
                                     const LinkOptions& options) {
  return std::make_shared<GrpcLink>(address, options);
}

}  // namespace gfxdepot::client
