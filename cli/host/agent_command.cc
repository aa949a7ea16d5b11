#include <stop_token>

#include "agent/round/daemon.h"
#include "base/log.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/host/sync_flags.h"
#include "os/this_process.h"
#include "proto/sync.pb.h"

namespace gfxdepot::cli {
namespace {

class AgentCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    sync_.Declare(flags);
    flags.push_back({"--interval", &interval_,
                     "The longest time between two rounds; a change on the "
                     "server starts one at once"});
  }

  absl::StatusOr<ExitCode> Run(Output& output) override {
    if (sync_.from_archive()) {
      return absl::InvalidArgumentError(
          "an agent follows a server. For an archive, use `gfxdepot sync`");
    }
    if (interval_ < absl::Seconds(1) || interval_ > absl::Minutes(10)) {
      return absl::InvalidArgumentError("--interval is from 1s to 10m");
    }
    const std::stop_token stop = ListenForStop();
    ASSIGN_OR_RETURN(agent::SyncOptions options, sync_.Options());
    options.probe.checker.cancel = stop;
    options.on_step = LogInfo;
    ASSIGN_OR_RETURN(const agent::Root root, sync_.root().ToChange());
    ASSIGN_OR_RETURN(const auto depot, sync_.OpenDepot(root));
    ASSIGN_OR_RETURN(const File claim, root.Claim());
    const std::stop_callback cancel(stop, [&] { depot->Cancel(); });
    LogInfo("keeping " + root.name() + " in step with " + options.channel);
    agent::Session session(root, *depot, options);
    RETURN_IF_ERROR(agent::RunDaemon(
        session, {.interval = interval_, .feature_file = sync_.feature_file()},
        stop));
    output.Answer(v1::SyncReport());
    return ExitCode::kDone;
  }

 private:
  SyncFlags sync_;
  absl::Duration interval_ = agent::DaemonOptions().interval;
};

const Registration<AgentCommand> kAgent(
    "agent", "Keep this host in step with its channel: `sync` as a daemon");

}  // namespace
}  // namespace gfxdepot::cli
