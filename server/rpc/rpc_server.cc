#include "server/rpc/rpc_server.h"

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <chrono>
#include <thread>

#include "absl/time/clock.h"
#include "base/pause.h"
#include "server/rpc/listener.h"
#include "server/rpc/services.h"

namespace gfxdepot::server {
namespace {

namespace experimental = grpc::experimental;

constexpr std::chrono::seconds kShutdownGrace(3);
// What can arrive in this time is the slack in the intake's bounds.
constexpr absl::Duration kReviewPeriod = absl::Milliseconds(10);

std::shared_ptr<grpc::ServerCredentials> CredentialsFor(const TlsPems& tls) {
  if (!tls.enabled()) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options;
  options.pem_key_cert_pairs.push_back(
      {.private_key = tls.key, .cert_chain = tls.chain});
  if (!tls.client_authorities.empty()) {
    options.pem_root_certs = tls.client_authorities;
    options.client_certificate_request =
        GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY;
  }
  return grpc::SslServerCredentials(options);
}

void Tune(grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(kMaxRequestSize);
  // Otherwise a call may send megabytes before anybody reads them.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  // gRPC would expand a message without any limit.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  // A dead peer's calls are ended, and clients may ping as they like.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 120'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
}

class GrpcServer final : public RpcServer {
 public:
  GrpcServer(Backend& backend, WaitingRoom& room)
      : room_(room), health_(backend.health()), dispatcher_(backend) {}

  ~GrpcServer() override {
    if (server_ == nullptr) return;
    accepting_ = {};
    health_.Close();
    room_.Close();
    server_->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
    server_->Wait();
  }

  absl::Status Listen(const Address& address, const TlsPems& tls) {
    ASSIGN_OR_RETURN(listener_,
                     PortListener::Open(address, dispatcher_.connections(),
                                        dispatcher_.backend().health()));
    RETURN_IF_ERROR(Build(tls));
    reviewing_ = std::jthread([this](const std::stop_token& stop) {
      while (Pause(kReviewPeriod, stop)) {
        dispatcher_.intake().Review(absl::Now());
        health_.Review();
      }
    });
    accepting_ = std::jthread([this](const std::stop_token& stop) {
      listener_->Run(std::bind_front(&GrpcServer::Adopt, this), stop);
    });
    return absl::OkStatus();
  }

  int port() const override { return listener_->port(); }

 private:
  absl::Status Build(const TlsPems& tls) {
    grpc::ServerBuilder builder;
    Tune(builder);
    acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
        CredentialsFor(tls));
    services_.RegisterWith(builder);
    server_ = builder.BuildAndStart();
    if (server_ != nullptr) return absl::OkStatus();
    return absl::FailedPreconditionError(
        "gRPC cannot start; check --tls-cert, --tls-key and --tls-client-ca");
  }

  void Adopt(int listening, int accepted) {
    experimental::ExternalConnectionAcceptor::NewConnectionParameters
        connection;
    connection.listener_fd = listening;
    connection.fd = accepted;
    acceptor_->HandleNewConnection(&connection);
  }

  WaitingRoom& room_;
  PiecesInFlight in_flight_;
  HealthService health_;
  Dispatcher dispatcher_;
  Services services_{dispatcher_, room_, in_flight_, health_};
  std::unique_ptr<PortListener> listener_;
  std::unique_ptr<experimental::ExternalConnectionAcceptor> acceptor_;
  std::unique_ptr<grpc::Server> server_;
  std::jthread reviewing_;
  std::jthread accepting_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<RpcServer>> RpcServer::Start(
    Backend& backend, WaitingRoom& room, const Address& address,
    const TlsPems& tls) {
  auto server = std::make_unique<GrpcServer>(backend, room);
  RETURN_IF_ERROR(server->Listen(address, tls));
  return server;
}

}  // namespace gfxdepot::server
