#include "server/rpc/rpc_server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <array>
#include <chrono>

#include "absl/base/call_once.h"
#include "proto/admin.grpc.pb.h"
#include "proto/artifacts.grpc.pb.h"
#include "proto/channels.grpc.pb.h"
#include "proto/coverage.grpc.pb.h"
#include "proto/hosts.grpc.pb.h"
#include "proto/pieces.grpc.pb.h"
#include "server/access/access_handlers.h"
#include "server/fleet/fleet_handlers.h"
#include "server/publish/publish_handlers.h"
#include "server/rpc/reactors.h"
#include "server/upkeep/upkeep_handlers.h"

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

template <typename Service>
class Served : public Service {
 public:
  Served(Dispatcher& dispatcher, WaitingRoom& room)
      : dispatcher_(dispatcher), room_(room) {}

 protected:
  Dispatcher& dispatcher_;
  WaitingRoom& room_;
};

// Serves the RPC `name` with the handler of that name, to those who may call
// it. One that is left out below answers UNIMPLEMENTED.
#define UNARY(name, access, lane)                                        \
  grpc::ServerUnaryReactor* name(                                        \
      Context* context, const v1::name##Request* request,                \
      decltype(server::name(std::declval<Call>(),                        \
                            *request))::value_type* response) override { \
    return dispatcher_.Unary(Lane::lane, Access::access, server::name,   \
                             context, request, response);                \
  }

class AdminService final : public Served<v1::Admin::CallbackService> {
 public:
  using Served::Served;
  UNARY(CreateToken, kAdmin, kCatalog)
  UNARY(ListTokens, kAdmin, kCatalog)
  UNARY(ExpireToken, kAdmin, kCatalog)
  UNARY(RevokeToken, kAdmin, kCatalog)
  UNARY(GetRules, kDownload, kCatalog)
  UNARY(UpdateRules, kAdmin, kCatalog)
  UNARY(ListAuditEvents, kAdmin, kCatalog)
  UNARY(CollectGarbage, kAdmin, kStore)
  UNARY(CheckStore, kAdmin, kStore)
};

class ArtifactsService final : public Served<v1::Artifacts::CallbackService> {
 public:
  using Served::Served;
  UNARY(StartUpload, kPublish, kCatalog)
  UNARY(EndUpload, kPublish, kCatalog)
  UNARY(GetArtifact, kRead, kCatalog)
  UNARY(ListArtifacts, kRead, kCatalog)
  UNARY(DiffArtifacts, kRead, kCatalog)
  UNARY(DeleteArtifact, kAdmin, kCatalog)

  grpc::ServerReadReactor<v1::CommitArtifactRequest>* CommitArtifact(
      Context* context, v1::CommitArtifactResponse* response) override {
    return StartCommit(dispatcher_, context, response);
  }
  grpc::ServerWriteReactor<v1::GetManifestResponse>* GetManifest(
      Context* context, const v1::GetManifestRequest* request) override {
    return new Download<v1::GetManifestResponse>(
        dispatcher_, context, [request](const Call& call) {
          return server::GetManifest(call, *request);
        });
  }
};

class ChannelsService final : public Served<v1::Channels::CallbackService> {
 public:
  using Served::Served;
  UNARY(ListChannels, kRead, kCatalog)
  UNARY(UpdateChannel, kAdmin, kCatalog)
  UNARY(GetOffer, kDownload, kCatalog)
  UNARY(Resolve, kDownload, kCatalog)
  UNARY(Promote, kPublish, kCatalog)
  UNARY(Withdraw, kPublish, kCatalog)
  UNARY(SetBlock, kAdmin, kCatalog)
  UNARY(SetPin, kAdmin, kCatalog)
  UNARY(ListPins, kRead, kCatalog)
  UNARY(ListRollouts, kRead, kCatalog)
  UNARY(SteerRollout, kAdmin, kCatalog)
};

class CoverageService final : public Served<v1::Coverage::CallbackService> {
 public:
  using Served::Served;
  UNARY(GetCoverage, kRead, kCatalog)
  UNARY(GetBuildTargets, kRead, kCatalog)
};

class HostsService final : public Served<v1::Hosts::CallbackService> {
 public:
  using Served::Served;
  UNARY(Enroll, kEnroll, kCatalog)
  UNARY(ListHosts, kRead, kCatalog)
  UNARY(GetHost, kRead, kCatalog)
  UNARY(ForgetHost, kAdmin, kCatalog)

  grpc::ServerUnaryReactor* CheckIn(Context* context,
                                    const v1::CheckInRequest* request,
                                    v1::CheckInResponse* response) override {
    return StartCheckIn(dispatcher_, room_, context, request, response);
  }
};

using PiecesMethods = v1::Pieces::WithRawCallbackMethod_GetPieces<
    v1::Pieces::WithCallbackMethod_FindMissingPieces<
        v1::Pieces::WithCallbackMethod_PutPieces<v1::Pieces::Service>>>;

class PiecesService final : public Served<PiecesMethods> {
 public:
  using Served::Served;
  UNARY(FindMissingPieces, kPublish, kStore)
  UNARY(PutPieces, kPublish, kStore)

  grpc::ServerWriteReactor<grpc::ByteBuffer>* GetPieces(
      Context* context, const grpc::ByteBuffer* request) override {
    return StartPieces(dispatcher_, in_flight_, context, request);
  }

 private:
  PiecesInFlight in_flight_;
};

#undef UNARY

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
      : room_(room), dispatcher_(backend) {}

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
    for (grpc::Service* service : std::array<grpc::Service*, 6>{
             &admin_, &artifacts_, &channels_, &coverage_, &hosts_, &pieces_}) {
      builder.RegisterService(service);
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
  AdminService admin_{dispatcher_, room_};
  ArtifactsService artifacts_{dispatcher_, room_};
  ChannelsService channels_{dispatcher_, room_};
  CoverageService coverage_{dispatcher_, room_};
  HostsService hosts_{dispatcher_, room_};
  PiecesService pieces_{dispatcher_, room_};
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
