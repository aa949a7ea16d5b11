#include <memory>
#include <string>

#include "absl/strings/str_cat.h"
#include "agent/round/upkeep.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/host/depot_flags.h"
#include "cli/host/root_flags.h"

namespace gfxdepot::cli {
namespace {

std::string Verdict(const v1::VerifyReport::Tree& tree) {
  if (!tree.failure().empty()) return "not repaired: " + tree.failure();
  return tree.repaired() ? "repaired" : "intact";
}

absl::StatusOr<ExitCode> Verify(Flags& flags, Output& output) {
  RootFlags root_flags(flags);
  DepotFlags depot_flags(flags);
  RETURN_IF_ERROR(flags.Parse());
  ASSIGN_OR_RETURN(const agent::Root root, root_flags.ToChange());
  std::unique_ptr<client::Depot> depot;
  const auto open_depot = [&]() -> absl::StatusOr<client::Depot*> {
    if (depot == nullptr) {
      ASSIGN_OR_RETURN(depot,
                       depot_flags.from_archive()
                           ? depot_flags.OpenForProgram()
                           : agent::OpenUplink(root, depot_flags.Uplink()));
    }
    return depot.get();
  };
  ASSIGN_OR_RETURN(const v1::VerifyReport report,
                   agent::Verify(root, open_depot));
  output.Answer(report);
  ExitCode code = ExitCode::kDone;
  for (const v1::VerifyReport::Tree& tree : report.trees()) {
    output.Line(absl::StrCat(tree.folder(), ": ", Verdict(tree)));
    for (const std::string& damage : tree.damage()) {
      output.Line("  " + damage);
    }
    if (!tree.failure().empty()) code = ExitCode::kBadArtifact;
  }
  for (const std::string& note : report.notes()) output.Line(note);
  if (code != ExitCode::kDone) {
    Output::Note("A repair needs the server, or --from with the archive.");
  }
  return code;
}

const Registration kCommands = {
    {"verify", "Rehash what is installed, and repair it", Verify}};

}  // namespace
}  // namespace gfxdepot::cli
