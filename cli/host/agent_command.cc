#include <optional>
#include <stop_token>
#include <utility>

#include "agent/fix/fix.h"
#include "agent/round/session.h"
#include "base/log.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/host/autostart.h"
#include "cli/host/sync_flags.h"
#include "os/this_process.h"
#include "proto/sync.pb.h"

namespace gfxdepot::cli {
namespace {

// With no interval, it only checks in once.
absl::Status Follow(const SyncFlags& sync, const agent::Root& root,
                    std::optional<absl::Duration> interval) {
  const std::stop_token stop = ListenForStop();
  ASSIGN_OR_RETURN(agent::SyncOptions options, sync.Options());
  ASSIGN_OR_RETURN(const agent::SettingsChange change, sync.Change());
  options.probe.checker.cancel = stop;
  options.on_step = LogInfo;
  RETURN_IF_ERROR(sync.CheckHost(root));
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
  agent::Session session(root, *depot, options, std::move(setup));
  if (!interval) return session.CheckIn(absl::ZeroDuration()).status();
  LogInfo("keeping " + root.name() + " in step with " + options.channel);
  agent::FixReviewer reviewer(
      {.probe = options.probe, .validate = options.validate});
  return agent::RunDaemon(session,
                          {.interval = *interval,
                           .feature_file = sync.feature_file(),
                           .after_round = [&] { return reviewer.Review(); }},
                          stop);
}

absl::StatusOr<ExitCode> Agent(Flags& flags, Output& output) {
  absl::Duration interval = agent::DaemonOptions().interval;
  SyncFlags sync(flags);
  flags.Add("--interval", &interval,
            "The longest time between two rounds; a change on the "
            "server starts one at once");
  bool autostart = false;
  AddAutostartFlag(flags, autostart);
  RETURN_IF_ERROR(flags.Parse());
  if (sync.from_archive()) {
    return absl::InvalidArgumentError(
        "an agent follows a server. For an archive, use `gfxdepot sync`");
  }
  if (interval < absl::Seconds(1) || interval > absl::Minutes(10)) {
    return absl::InvalidArgumentError("--interval is from 1s to 10m");
  }
  ASSIGN_OR_RETURN(const agent::Root root, sync.root().ToChange());
  RETURN_IF_ERROR(
      autostart
          ? SetUpAutostart(flags, root,
                           [&] { return Follow(sync, root, std::nullopt); })
          : Follow(sync, root, interval));
  output.Answer(v1::SyncReport());
  return ExitCode::kDone;
}

const Registration kCommands = {
    {"agent", "Keep this host in step with its channel: `sync` as a daemon",
     Agent}};

}  // namespace
}  // namespace gfxdepot::cli
