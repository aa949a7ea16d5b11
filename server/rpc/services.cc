// Each RPC with its handler and who may call it. One that is left out here
// answers UNIMPLEMENTED.

#include "server/rpc/services.h"

#include "proto/admin.grpc.pb.h"
#include "proto/artifacts.grpc.pb.h"
#include "proto/channels.grpc.pb.h"
#include "proto/coverage.grpc.pb.h"
#include "proto/hosts.grpc.pb.h"
#include "proto/pieces.grpc.pb.h"
#include "server/access/audit_handlers.h"
#include "server/access/token_handlers.h"
#include "server/fleet/coverage_handlers.h"
#include "server/fleet/host_handlers.h"
#include "server/fleet/pin_handlers.h"
#include "server/fleet/rollout_handlers.h"
#include "server/publish/artifact_handlers.h"
#include "server/publish/channel_handlers.h"
#include "server/publish/rule_handlers.h"
#include "server/publish/upload_handlers.h"
#include "server/rpc/reactors.h"
#include "server/upkeep/garbage.h"
#include "server/upkeep/store_check.h"

namespace gfxdepot::server {
namespace {

template <typename Service>
class Served : public Service {
 public:
  Served(Dispatcher& dispatcher, WaitingRoom& room)
      : dispatcher_(dispatcher), room_(room) {}

 protected:
  Dispatcher& dispatcher_;
  WaitingRoom& room_;
};

// Serves the RPC `name` with the handler of that name.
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

}  // namespace

std::vector<std::unique_ptr<grpc::Service>> MakeServices(Dispatcher& dispatcher,
                                                         WaitingRoom& room) {
  std::vector<std::unique_ptr<grpc::Service>> services;
  services.push_back(std::make_unique<AdminService>(dispatcher, room));
  services.push_back(std::make_unique<ArtifactsService>(dispatcher, room));
  services.push_back(std::make_unique<ChannelsService>(dispatcher, room));
  services.push_back(std::make_unique<CoverageService>(dispatcher, room));
  services.push_back(std::make_unique<HostsService>(dispatcher, room));
  services.push_back(std::make_unique<PiecesService>(dispatcher, room));
  return services;
}

}  // namespace gfxdepot::server
