#include <stop_token>
#include <utility>

#include "agent/fix/fix.h"
#include "agent/round/session.h"
#include "base/log.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/host/sync_flags.h"
#include "os/this_process.h"
#include "proto/sync.pb.h"

namespace gfxdepot::cli {
namespace {

absl::StatusOr<ExitCode> Agent(Flags& flags, Output& output) {
  absl::Duration interval = agent::DaemonOptions().interval;
  SyncFlags sync(flags);
  flags.Add("--interval", &interval,
            "The longest time between two rounds; a change on the "
            "server starts one at once");
  RETURN_IF_ERROR(flags.Parse());
  if (sync.from_archive()) {
    return absl::InvalidArgumentError(
        "an agent follows a server. For an archive, use `gfxdepot sync`");
  }
  if (interval < absl::Seconds(1) || interval > absl::Minutes(10)) {
    return absl::InvalidArgumentError("--interval is from 1s to 10m");
  }
  const std::stop_token stop = ListenForStop();
  ASSIGN_OR_RETURN(agent::SyncOptions options, sync.Options());
  ASSIGN_OR_RETURN(const agent::SettingsChange change, sync.Change());
  options.probe.checker.cancel = stop;
  options.on_step = LogInfo;
  ASSIGN_OR_RETURN(const agent::Root root, sync.root().ToChange());
  ASSIGN_OR_RETURN(const File claim, root.Claim());
  ASSIGN_OR_RETURN(
      agent::Setup setup,
      agent::Setup::Begin(root, change, /*dry_run=*/false, options));
  agent::UplinkOptions uplink = sync.Uplink();
  uplink.on_note = LogInfo;
  uplink.load = [load = uplink.load](const client::ServerSettings& settings) {
    auto connection = load(settings);
    if (connection.ok()) connection->spread = true;
    return connection;
  };
  ASSIGN_OR_RETURN(const auto depot, agent::OpenUplink(root, uplink));
  const std::stop_callback cancel(stop, [&] { depot->Cancel(); });
  LogInfo("keeping " + root.name() + " in step with " + options.channel);
  agent::Session session(root, *depot, options, std::move(setup));
  agent::FixReviewer reviewer({.probe = options.probe, .validate = options.validate});
  RETURN_IF_ERROR(agent::RunDaemon(
      session, {.interval = interval, .feature_file = sync.feature_file(),
                .after_round = [&] { return reviewer.Review(); }},
      stop));
  output.Answer(v1::SyncReport());
  return ExitCode::kDone;
}

const Registration kCommands = {
    {"agent", "Keep this host in step with its channel: `sync` as a daemon",
     Agent}};

}  // namespace
}  // namespace gfxdepot::cli
