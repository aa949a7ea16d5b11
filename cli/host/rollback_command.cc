#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "agent/round/host_report.h"
#include "agent/round/upkeep.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/host/root_flags.h"

namespace gfxdepot::cli {
namespace {

absl::StatusOr<ExitCode> Rollback(Flags& flags, Output& output) {
  std::vector<std::string> names;
  bool original = false;
  bool release = false;
  flags.Add("name", &names,
            "What to roll back; by default what the last switch "
            "changed",
            "NAME");
  RootFlags root_flags(flags);
  flags.Add("--original", &original,
            "Go back to no library of gfxdepot's: with --into, to the "
            "program's own files");
  flags.Add("--release", &release, "End the hold, so that syncs apply again");
  RETURN_IF_ERROR(flags.Parse());
  if (original && release) {
    return absl::InvalidArgumentError("give --original or --release, not both");
  }
  agent::Retreat retreat = agent::Retreat::kToPrevious;
  if (original) retreat = agent::Retreat::kToOriginal;
  if (release) retreat = agent::Retreat::kRelease;
  for (std::string& name : names) absl::AsciiStrToLower(&name);
  ASSIGN_OR_RETURN(const agent::Root root, root_flags.ToChange());
  ASSIGN_OR_RETURN(v1::SyncReport report,
                   agent::RollBack(root, retreat, names));
  report.add_notes(release ? "The next sync may change it again."
                           : "Syncs leave it so until `gfxdepot rollback "
                             "--release`.");
  output.Answer(report);
  for (const std::string& line : agent::DescribeRound(report)) {
    output.Line(line);
  }
  return ExitCode::kDone;
}

const Registration kCommands = {
    {"rollback", "Go back to the previous version, offline, and stay there",
     Rollback}};

}  // namespace
}  // namespace gfxdepot::cli
