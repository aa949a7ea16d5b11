#include "server/server.h"

#include <functional>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "base/log.h"
#include "base/pause.h"
#include "base/status.h"
#include "base/text.h"
#include "client/local_server.h"
#include "os/file.h"
#include "os/this_process.h"
#include "server/access/access_handlers.h"
#include "server/fleet/reports.h"
#include "server/fleet/rollout_keeper.h"
#include "server/heap.h"
#include "server/upkeep/upkeep_handlers.h"
#include "store/open.h"

namespace gfxdepot::server {
namespace {

// How soon waiting hosts hear of a change, on this replica or another.
constexpr absl::Duration kReviewPeriod = absl::Milliseconds(200);
constexpr absl::Duration kHealthPeriod = absl::Seconds(1);
constexpr absl::Duration kLivenessPeriod = absl::Seconds(10);
constexpr absl::Duration kTrimPeriod = absl::Seconds(2);

absl::Status CheckExposure(const ServerOptions& options) {
  if (options.tls.enabled() || options.plaintext) return absl::OkStatus();
  for (const Address& address : {options.grpc, options.http}) {
    if (address.loopback()) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        address.text(),
        " is beyond loopback, where tokens would travel in the clear; give "
        "--tls-cert and --tls-key (`gfxdepot certificate create` makes them), "
        "or say --plaintext"));
  }
  return absl::OkStatus();
}

// How a client on this machine reaches a listener.
std::string LocalAddress(const Address& address, int port) {
  return Address(address.wildcard() ? "localhost" : address.host(), port)
      .text();
}

absl::Status TellLocalCommands(const ServerOptions& options,
                               const v1::Listening& listening) {
  const Path& data = options.installation.data;
  const Path authority = data / client::kServerCaFile;
  RETURN_IF_ERROR(
      options.tls.enabled()
          ? WriteFileDurably(authority, options.tls.chain, FileAccess::kPrivate)
          : RemoveTree(authority));
  return WriteFileDurably(data / client::kServerAddressFile,
                          listening.grpc_address() + "\n");
}

// Runs `task` after each `period`, and logs when it starts or stops failing.
std::jthread Repeat(std::string name, absl::Duration period,
                    std::function<absl::Status()> task) {
  return std::jthread([name = std::move(name), period,
                       task = std::move(task)](const std::stop_token& stop) {
    bool worked = true;
    while (Pause(period, stop)) {
      const absl::Status status = task();
      if (status.ok() && !worked) LogInfo(name + " works again");
      if (!status.ok() && worked) {
        LogWarning(absl::StrCat(name, " fails: ", status.message()));
      }
      worked = status.ok();
    }
  });
}

absl::Status Collect(Backend& backend) {
  ASSIGN_OR_RETURN(auto snapshot, backend.snapshots().Fresh());
  auto self = std::make_shared<v1::Token>();
  self->set_name("gfxdepot");
  ASSIGN_OR_RETURN(const auto report,
                   CollectGarbage({backend, std::move(snapshot), self}, {}));
  LogInfo("collection freed " + FormatBytes(report.freed_bytes()));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(
    const ServerOptions& options) {
  RETURN_IF_ERROR(CheckExposure(options));
  // Debian's Abseil has that on, at a cost for each lock that grows with the
  // number of connections.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  ASSIGN_OR_RETURN(File lock, LockDataFolder(options.installation.data));
  ASSIGN_OR_RETURN(auto backend,
                   OpenOrCreate(options.installation, options.settings));
  std::unique_ptr<Server> server(
      new Server(std::move(lock), std::move(backend)));
  const Path token_file = options.installation.admin_token_file();
  ASSIGN_OR_RETURN(
      const bool issued,
      IssueAdminToken(*server->backend_, token_file, /*replace=*/false));
  if (issued) server->listening_.set_admin_token_file(token_file.string());
  RETURN_IF_ERROR(server->Listen(options));
  RETURN_IF_ERROR(TellLocalCommands(options, server->listening_));
  server->StartUpkeep(options);
  return server;
}

Server::~Server() {
  backend_->store().StopWaiting();
  upkeep_.clear();
  web_.reset();
  rpc_.reset();
  RecordLiveness(*backend_).IgnoreError();
}

absl::Status Server::Listen(const ServerOptions& options) {
  ASSIGN_OR_RETURN(
      rpc_, RpcServer::Start(*backend_, room_, options.grpc, options.tls));
  ASSIGN_OR_RETURN(
      web_, WebServer::Start(*backend_,
                             {.address = options.http,
                              .tls = options.tls,
                              .cache_folder = options.installation.data / "web",
                              .zip_cache_bytes = options.zip_cache_bytes,
                              .grpc = {options.grpc.host(), rpc_->port()}}));
  listening_.set_grpc_address(LocalAddress(options.grpc, rpc_->port()));
  listening_.set_http_url((options.tls.enabled() ? "https://" : "http://") +
                          LocalAddress(options.http, web_->port()));
  return absl::OkStatus();
}

void Server::StartUpkeep(const ServerOptions& options) {
  backend_->health().NoteCatalog(absl::OkStatus());
  upkeep_.push_back(Repeat("waking hosts", kReviewPeriod, [this] {
    room_.Review();
    return absl::OkStatus();
  }));
  upkeep_.push_back(Repeat("the catalog", kHealthPeriod, [this] {
    absl::Status status = backend_->catalog().CheckWritable();
    if (status.ok()) status = backend_->fences().Refresh();
    backend_->health().NoteCatalog(status);
    return status;
  }));
  const bool remote = store::IsRemote(options.installation.store);
  upkeep_.push_back(Repeat("the store", kHealthPeriod, [this, remote] {
    absl::Status status = backend_->store().Check();
    backend_->health().NoteStore(status, remote);
    return status;
  }));
  upkeep_.push_back(Repeat(
      "keeping rollouts going", kReviewPeriod,
      [keeper = RolloutKeeper(*backend_)]() mutable { return keeper.Tend(); }));
  upkeep_.push_back(Repeat("freeing memory", kTrimPeriod, [] {
    TrimHeaps();
    return absl::OkStatus();
  }));
  upkeep_.push_back(
      Repeat("noting which hosts are live",
             std::min(kLivenessPeriod, options.settings.live_window / 4),
             [this] { return RecordLiveness(*backend_); }));
  if (options.collect_every > absl::ZeroDuration()) {
    upkeep_.push_back(Repeat("collection", options.collect_every,
                             [this] { return Collect(*backend_); }));
  }
}

}  // namespace gfxdepot::server
