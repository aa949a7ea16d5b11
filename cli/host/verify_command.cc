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

class VerifyCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    root_.Declare(flags);
    depot_flags_.Declare(flags);
  }

  absl::StatusOr<ExitCode> Run(Output& output) override {
    ASSIGN_OR_RETURN(const agent::Root root, root_.ToChange());
    ASSIGN_OR_RETURN(const v1::VerifyReport report,
                     agent::Verify(root, [&] { return Depot(root); }));
    output.Answer(report);
    ExitCode code = ExitCode::kDone;
    for (const v1::VerifyReport::Tree& tree : report.trees()) {
      output.Line(absl::StrCat(tree.folder(), ": ", Verdict(tree)));
      for (const std::string& damage : tree.damage()) {
        output.Line("  " + damage);
      }
      if (!tree.failure().empty()) code = ExitCode::kBadArtifact;
    }
    if (code != ExitCode::kDone) {
      Output::Note("A repair needs the server, or --from with the archive.");
    }
    return code;
  }

 private:
  absl::StatusOr<client::Depot*> Depot(const agent::Root& root) {
    if (depot_ == nullptr) {
      ASSIGN_OR_RETURN(depot_, depot_flags_.Open());
      depot_->ActAsHost(root.credential_file(), "");
    }
    return depot_.get();
  }

  RootFlags root_;
  DepotFlags depot_flags_;
  std::unique_ptr<client::Depot> depot_;
};

const Registration<VerifyCommand> kVerify(
    "verify", "Rehash what is installed, and repair it");

}  // namespace
}  // namespace gfxdepot::cli
