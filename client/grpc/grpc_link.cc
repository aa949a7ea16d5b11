// Links through the gRPC library, whose headers no other client code sees.

#include <google/protobuf/message.h>
#include <grpc/support/log.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <utility>

#include "absl/base/call_once.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "client/link.h"
#include "os/this_process.h"

namespace gfxdepot::client {
namespace {

using google::protobuf::Message;

constexpr absl::Duration kConnectTimeout = absl::Seconds(5);
// Requests stay within the server's 16 MiB; an offer or a report on a large
// fleet may be longer.
constexpr int kMaxResponseSize = 128 << 20;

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
    const auto found = metadata.find("gfxdepot-reason");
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

// A ping went unanswered, or TCP could not deliver for as long.
bool IsStall(const std::string& message) {
  return absl::StrContains(message, "keepalive") ||
         absl::StrContains(message, "timed out");
}

// gRPC reports a proxy's 413, or only the end of the stream that follows it.
bool IsRejection(const std::string& message) {
  return absl::StrContains(message, "status: 413") ||
         absl::StrContains(message, "RST_STREAM");
}

// Which variable, if any, may send gRPC through a proxy.
std::string ProxyNote() {
  for (const char* name : {"grpc_proxy", "https_proxy", "http_proxy"}) {
    if (GetVariable(name).value_or("").empty()) continue;
    return absl::StrCat(" (", name,
                        " is set, so calls go through that proxy "
                        "unless no_proxy names the server)");
  }
  return "";
}

// gRPC's account of a broken link, in the user's terms.
std::string Explain(const std::string& message, bool sent, bool tls) {
  const auto says = [&](absl::string_view words) {
    return absl::StrContains(message, words);
  };
  if (says("Connection refused")) {
    return "nothing listens there; check --server, and that `gfxdepot serve` "
           "runs";
  }
  if (sent && IsStall(message)) return "the connection stalled";
  if (sent) return "the connection broke (" + message + ")";
  if (says("DNS resolution failed")) return "the name cannot be resolved";
  if (says("certificate verify failed")) {
    return "its certificate is not trusted; give its authority as --ca-file, "
           "and check this machine's clock and the certificate's dates";
  }
  if (says("is not in peer certificate")) {
    return "its certificate is for another name";
  }
  if (says("Failed to create secure")) {
    return "--ca-file, --client-cert or --client-key cannot be used";
  }
  if (says("http1.x")) {
    return "it speaks HTTP/1, like the dashboard; give the gRPC port";
  }
  if (says("wrong version number")) {
    return "it has no TLS; if that is meant, give --plaintext and no --ca-file";
  }
  if (says("Timeout") || says("timed out") || says("timeout")) {
    return "it does not answer";
  }
  const size_t detail = message.find("last error: ");
  return absl::StrCat(
      detail == std::string::npos ? message : message.substr(detail + 12),
      tls ? "; if it asks for a client certificate, give --client-cert"
          : "; if it has TLS, give --ca-file; check that this is its gRPC "
            "port");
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
    const absl::Status failure(
        static_cast<absl::StatusCode>(ending.error_code()),
        ending.error_message());
    if (const std::string reason = rpc.Reason(); !reason.empty()) {
      return {WithReason(failure, reason), sent, absl::IsUnavailable(failure)};
    }
    if (absl::IsUnimplemented(failure)) {
      return {absl::UnimplementedError(
                  absl::StrCat(address_.text(), " does not offer ", *path,
                               ": it is no gfxdepot server, or an older one")),
              sent};
    }
    if (absl::IsResourceExhausted(failure)) return {failure, sent};
    const std::string why = rpc.timed_out()
                                ? "it stopped answering"
                                : Explain(ending.error_message(), sent, tls_);
    return {WithReason(absl::UnavailableError(absl::StrCat(
                           "cannot reach ", address_.text(), ": ", why,
                           sent || address_.loopback() ? "" : ProxyNote())),
                       "UNREACHABLE"),
            sent, /*interrupted=*/true, sent && IsStall(ending.error_message()),
            sent && IsRejection(ending.error_message())};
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
