#include "server/rpc/services.h"

#include <grpcpp/impl/codegen/server_callback_handlers.h>

#include <functional>
#include <list>
#include <memory>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/access/access_handlers.h"
#include "server/access/identity.h"
#include "server/fleet/fleet_handlers.h"
#include "server/publish/parts.h"
#include "server/publish/publish_handlers.h"
#include "server/rpc/reactors.h"
#include "server/rpc/reflection_service.h"
#include "server/upkeep/upkeep_handlers.h"

namespace gfxdepot::server {
namespace {

// Registers its methods as generated code does, but each as a stream of bytes.
class Service final : public grpc::Service {
 public:
  using Make = std::function<Rpc*(const Rpc::Setting&)>;

  Service(Dispatcher& dispatcher, std::string name)
      : dispatcher_(dispatcher), name_(std::move(name)) {}

  void Add(absl::string_view method, Access access, Lane lane, Make make) {
    using Handler =
        grpc::internal::CallbackBidiHandler<grpc::ByteBuffer, grpc::ByteBuffer>;
    paths_.push_back(absl::StrCat("/", name_, "/", method));
    AddMethod(new grpc::internal::RpcServiceMethod(
        paths_.back().c_str(), grpc::internal::RpcMethod::BIDI_STREAMING,
        nullptr));
    MarkMethodRawCallback(
        paths_.size() - 1,
        new Handler(
            [this, access, lane, make = std::move(make)](Context* context) {
              Rpc* const rpc = make({dispatcher_, *context, access, lane});
              rpc->Begin();
              return rpc;
            }));
  }

 private:
  Dispatcher& dispatcher_;
  const std::string name_;
  // gRPC keeps pointers to them.
  std::list<std::string> paths_;
};

// Serves the RPC `name` with the handler of that name.
#define UNARY(name, access, lane)                                             \
  service.Add(#name, Access::access, Lane::lane,                              \
              [](const Rpc::Setting& setting) {                               \
                return NewUnary(setting, [](const Call& call, Parser parse) { \
                  return Handle(name, call, parse);                           \
                });                                                           \
              })

void AddAdmin(Service& service) {
  UNARY(CreateToken, kAdmin, kCatalog);
  UNARY(ListTokens, kAdmin, kCatalog);
  UNARY(ExpireToken, kAdmin, kCatalog);
  UNARY(RevokeToken, kAdmin, kCatalog);
  UNARY(GetRules, kDownload, kCatalog);
  UNARY(UpdateRules, kAdmin, kCatalog);
  UNARY(ListAuditEvents, kAdmin, kCatalog);
  UNARY(CollectGarbage, kAdmin, kStore);
  UNARY(CheckStore, kAdmin, kStore);
}

void AddArtifacts(Service& service) {
  UNARY(StartUpload, kPublish, kCatalog);
  UNARY(EndUpload, kPublish, kCatalog);
  UNARY(GetArtifact, kRead, kCatalog);
  UNARY(ListArtifacts, kRead, kCatalog);
  UNARY(DiffArtifacts, kRead, kCatalog);
  UNARY(DeleteArtifact, kAdmin, kCatalog);
  service.Add("CommitArtifact", Access::kPublish, Lane::kStore, NewCommit);
  service.Add("GetManifest", Access::kVisit, Lane::kStore, NewGetManifest);
}

void AddChannels(Service& service) {
  UNARY(ListChannels, kRead, kCatalog);
  UNARY(UpdateChannel, kAdmin, kCatalog);
  UNARY(GetOffer, kVisit, kCatalog);
  UNARY(Resolve, kDownload, kCatalog);
  UNARY(Promote, kPublish, kCatalog);
  UNARY(Withdraw, kPublish, kCatalog);
  UNARY(SetBlock, kPublish, kCatalog);
  UNARY(SetPin, kAdmin, kCatalog);
  UNARY(ListPins, kRead, kCatalog);
  UNARY(ListRollouts, kRead, kCatalog);
  UNARY(SteerRollout, kPublish, kCatalog);
}

void AddCoverage(Service& service) {
  UNARY(GetCoverage, kRead, kCatalog);
  UNARY(GetBuildTargets, kRead, kCatalog);
}

void AddHosts(Service& service, WaitingRoom& room) {
  UNARY(Enroll, kEnroll, kCatalog);
  UNARY(EnrollRoot, kCheckIn, kCatalog);
  UNARY(ListHosts, kRead, kCatalog);
  UNARY(GetHost, kRead, kCatalog);
  UNARY(ForgetHost, kAdmin, kCatalog);
  service.Add(
      "CheckIn", Access::kCheckIn, Lane::kCatalog,
      [&room](const auto& setting) { return NewCheckIn(setting, room); });
}

void AddPieces(Service& service, PiecesInFlight& in_flight) {
  UNARY(FindMissingPieces, kPublish, kStore);
  UNARY(PutPieces, kPublish, kStore);
  UNARY(PutPart, kPublish, kStore);
  service.Add("GetPieces", Access::kVisit, Lane::kStore,
              [&in_flight, public_pieces = std::make_shared<PublicPieces>()](
                  const auto& setting) {
                return NewGetPieces(setting, in_flight, *public_pieces);
              });
}

#undef UNARY

void AddHealth(Service& service, HealthService& health) {
  service.Add("Check", Access::kPublic, Lane::kCatalog,
              std::bind_front(&HealthService::NewCheck, &health));
  service.Add("Watch", Access::kPublic, Lane::kCatalog,
              std::bind_front(&HealthService::NewWatch, &health));
}

class NoSuchMethod final : public Rpc {
 public:
  explicit NoSuchMethod(const Setting& setting) : Rpc(setting) {
    Finish({grpc::StatusCode::UNIMPLEMENTED, ""});
  }

 private:
  void OnRequest() override {}
};

}  // namespace

Services::Services(Dispatcher& dispatcher, WaitingRoom& room,
                   PiecesInFlight& in_flight, HealthService& health)
    : dispatcher_(dispatcher) {
  const auto add = [&](const std::string& name) -> Service& {
    names_.push_back(name);
    health.AddName(name);
    services_.push_back(std::make_unique<Service>(dispatcher, name));
    return static_cast<Service&>(*services_.back());
  };
  AddAdmin(add("gfxdepot.v1.Admin"));
  AddArtifacts(add("gfxdepot.v1.Artifacts"));
  AddChannels(add("gfxdepot.v1.Channels"));
  AddCoverage(add("gfxdepot.v1.Coverage"));
  AddHosts(add("gfxdepot.v1.Hosts"), room);
  AddPieces(add("gfxdepot.v1.Pieces"), in_flight);
  AddHealth(add("grpc.health.v1.Health"), health);
  add("grpc.reflection.v1alpha.ServerReflection")
      .Add("ServerReflectionInfo", Access::kPublic, Lane::kCatalog,
           [this](const auto& setting) {
             return NewReflection(setting, names_);
           });
}

void Services::RegisterWith(grpc::ServerBuilder& builder) {
  for (const auto& service : services_) builder.RegisterService(service.get());
  builder.RegisterCallbackGenericService(this);
}

grpc::ServerGenericBidiReactor* Services::CreateReactor(
    grpc::GenericCallbackServerContext* context) {
  return new NoSuchMethod(
      {dispatcher_, *context, Access::kPublic, Lane::kCatalog});
}

}  // namespace gfxdepot::server
