#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "agent/fix/fix.h"
#include "agent/host/runtimes.h"
#include "agent/root/cdi.h"
#include "agent/round/host_report.h"
#include "agent/round/session.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/host/sync_flags.h"
#include "cli/progress.h"

namespace gfxdepot::cli {
namespace {

using Change = v1::NameChange;

// A channel may hold much that is for other hosts. That counts only if it was
// asked for by name, or is all there is.
ExitCode ExitCodeOf(const v1::SyncReport& report, bool named) {
  const auto count = [&](Change::Action action) {
    return std::ranges::count(report.names(), action, &Change::action);
  };
  if (count(Change::ACTION_NOT_VALIDATED) > 0) {
    return ExitCode::kValidationFailed;
  }
  const auto lacking =
      count(Change::ACTION_NOTHING_FITS) + count(Change::ACTION_REMOVED);
  return lacking == report.names_size() || (named && lacking > 0)
             ? ExitCode::kNothingFits
             : ExitCode::kDone;
}

void Print(const v1::SyncReport& report, const Output& output) {
  for (const std::string& line : agent::DescribeRound(report)) {
    output.Line(line);
  }
  if (report.names().empty()) output.Line("The channel has nothing on offer.");
  if (report.downloaded_bytes() > 0) {
    output.Line(
        absl::StrCat("Fetched ", FormatBytes(report.downloaded_bytes()), "."));
  }
  if (report.environment().empty()) return;
  const std::map<std::string, std::string> sorted(report.environment().begin(),
                                                  report.environment().end());
  output.Line(absl::StrCat("Programs need ",
                           absl::StrJoin(sorted, " ", absl::PairFormatter("=")),
                           "; `gfxdepot exec` and `gfxdepot env` set that."));
}

// For a program, a name may be that of one of the archive's libraries.
void NameTheArchive(const v1::ArtifactSummary& archive, v1::RootSettings& given,
                    agent::SyncOptions& options) {
  std::set<std::string> names;
  for (const std::string& name : given.names()) {
    const bool is_library =
        options.program &&
        std::ranges::count(archive.libraries(), name, &v1::Library::name) > 0;
    if (is_library) options.named_libraries.insert(name);
    names.insert(is_library ? archive.name() : name);
  }
  if (names.empty()) names.insert(archive.name());
  given.mutable_names()->Assign(names.begin(), names.end());
}

// Leaves in `options` the names that the round went by.
absl::StatusOr<agent::RoundResult> RunSync(const SyncFlags& sync, bool dry_run,
                                           agent::SyncOptions& options) {
  ASSIGN_OR_RETURN(agent::SettingsChange change, sync.Change());
  std::unique_ptr<client::Depot> depot;
  uint32_t hip_major = 0;
  if (sync.from_archive()) {
    ASSIGN_OR_RETURN(depot, sync.OpenArchive());
    ASSIGN_OR_RETURN(const v1::Offer offer, depot->GetOffer(""));
    const v1::ArtifactSummary& archive = offer.candidates(0).artifact();
    NameTheArchive(archive, change.given, options);
    hip_major = agent::HipMajorOf(archive.needs());
  }
  ASSIGN_OR_RETURN(const agent::Root root, sync.root().ToChange(hip_major));
  RETURN_IF_ERROR(sync.CheckHost(root));
  const bool is_new = !Exists(root.own_folder());
  std::optional<File> claim;
  if (!dry_run) {
    ASSIGN_OR_RETURN(claim, root.Claim());
  }
  options.on_step = Output::Note;
  ASSIGN_OR_RETURN(agent::Setup setup,
                   agent::Setup::Begin(root, change, dry_run, options));
  if (depot == nullptr) {
    ASSIGN_OR_RETURN(depot, agent::OpenUplink(root, sync.Uplink()));
  }
  if (dry_run) {
    RETURN_IF_ERROR(setup.Recall(*depot, options));
    return agent::PreviewSync(root, *depot, options);
  }
  ProgressMeter meter("Fetching");
  options.stage.progress = meter.callback();
  agent::Session session(root, *depot, options, std::move(setup));
  ASSIGN_OR_RETURN(agent::RoundResult result, agent::SyncOnce(session));
  options.names = session.options().names;
  // A refusal leaves nothing in the program's folder.
  if (options.program && is_new && agent::HoldsNothing(root)) {
    result.failure.Update(RemoveTree(root.own_folder()));
  }
  if (options.program) {
    agent::FixReviewer reviewer(
        {.probe = options.probe, .validate = options.validate});
    for (const std::string& line : reviewer.Review(options.program->path)) {
      result.report.add_notes(ValidUtf8(line));
    }
  }
  result.failure.Update(agent::KeepCdiFile(root));
  if (!sync.feature_file().empty()) {
    ASSIGN_OR_RETURN(const v1::HostReport report, session.Report());
    result.failure.Update(
        WriteFileDurably(sync.feature_file(),
                         agent::FeatureFile(report, absl::InfiniteFuture())));
  }
  return result;
}

absl::StatusOr<ExitCode> Sync(Flags& flags, Output& output) {
  bool dry_run = false;
  SyncFlags sync(flags);
  flags.Add("--dry-run", &dry_run, "Show the plan, and change nothing");
  RETURN_IF_ERROR(flags.Parse());
  ASSIGN_OR_RETURN(agent::SyncOptions options, sync.Options());
  ASSIGN_OR_RETURN(const agent::RoundResult result,
                   RunSync(sync, dry_run, options));
  output.Answer(result.report);
  Print(result.report, output);
  RETURN_IF_ERROR(result.failure);
  return ExitCodeOf(result.report, !options.names.empty());
}

const Registration kCommands = {
    {"sync", "Install the libraries that suit this host, once they have passed",
     Sync}};

}  // namespace
}  // namespace gfxdepot::cli
