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

class RollbackCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.push_back({"name", &names_,
                     "What to roll back; by default what the last switch "
                     "changed",
                     "NAME"});
    root_.Declare(flags);
    flags.push_back({"--original", &original_,
                     "Go back to no library of gfxdepot's: with --into, to the "
                     "program's own files"});
    flags.push_back(
        {"--release", &release_, "End the hold, so that syncs apply again"});
  }

  absl::StatusOr<ExitCode> Run(Output& output) override {
    if (original_ && release_) {
      return absl::InvalidArgumentError(
          "give --original or --release, not both");
    }
    agent::Retreat retreat = agent::Retreat::kToPrevious;
    if (original_) retreat = agent::Retreat::kToOriginal;
    if (release_) retreat = agent::Retreat::kRelease;
    for (std::string& name : names_) absl::AsciiStrToLower(&name);
    ASSIGN_OR_RETURN(const agent::Root root, root_.ToChange());
    ASSIGN_OR_RETURN(v1::SyncReport report,
                     agent::RollBack(root, retreat, names_));
    report.add_notes(release_ ? "The next sync may change it again."
                              : "Syncs leave it so until `gfxdepot rollback "
                                "--release`.");
    output.Answer(report);
    for (const std::string& line : agent::DescribeRound(report)) {
      output.Line(line);
    }
    return ExitCode::kDone;
  }

 private:
  RootFlags root_;
  std::vector<std::string> names_;
  bool original_ = false;
  bool release_ = false;
};

const Registration<RollbackCommand> kRollback(
    "rollback", "Go back to the previous version, offline, and stay there");

}  // namespace
}  // namespace gfxdepot::cli
