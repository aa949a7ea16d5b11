#include "server/rpc/rpc_server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <array>
#include <chrono>

#include "absl/base/call_once.h"
#include "server/rpc/services.h"

namespace gfxdepot::server {
namespace {

constexpr int kMaxRequestSize = 16 << 20;
constexpr std::chrono::seconds kShutdownGrace(3);

constexpr std::array kServiceNames = {
    "",
    "gfxdepot.v1.Admin",
    "gfxdepot.v1.Artifacts",
    "gfxdepot.v1.Channels",
    "gfxdepot.v1.Coverage",
    "gfxdepot.v1.Hosts",
    "gfxdepot.v1.Pieces",
};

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
  // Otherwise a second server on the same port would take half of the calls.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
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
      : room_(room),
        dispatcher_(backend),
        services_(MakeServices(dispatcher_, room)) {}

  ~GrpcServer() override {
    if (server_ == nullptr) return;
    room_.Close();
    server_->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
    server_->Wait();
  }

  absl::Status Listen(const Address& address, const TlsPems& tls) {
    static absl::once_flag once;
    absl::call_once(once, [] {
      grpc::EnableDefaultHealthCheckService(true);
      grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    });
    grpc::ServerBuilder builder;
    Tune(builder);
    builder.AddListeningPort(address.text(), CredentialsFor(tls), &port_);
    for (const auto& service : services_) {
      builder.RegisterService(service.get());
    }
    server_ = builder.BuildAndStart();
    if (server_ == nullptr) {
      return absl::FailedPreconditionError(
          "cannot listen on " + address.text() +
          "; if another program has that port, choose one with --listen");
    }
    SetHealthy(true);
    return absl::OkStatus();
  }

  int port() const override { return port_; }

  void SetHealthy(bool healthy) override {
    for (const char* name : kServiceNames) {
      server_->GetHealthCheckService()->SetServingStatus(name, healthy);
    }
  }

 private:
  WaitingRoom& room_;
  Dispatcher dispatcher_;
  const std::vector<std::unique_ptr<grpc::Service>> services_;
  std::unique_ptr<grpc::Server> server_;
  int port_ = 0;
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
