#include "cli/admin/admin_call.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "cli/server_flags.h"
#include "cli/words.h"

namespace gfxdepot::cli {
namespace {

std::string VersionAndFit(const std::string& version, v1::Fit fit) {
  if (fit == v1::FIT_NONE || version.empty()) return "nothing";
  return fit == v1::FIT_UNSPECIFIED ? version
                                    : absl::StrCat(version, " ", InWords(fit));
}

// Returns whether there was any.
bool PrintImpact(const v1::ChangeResponse& change, const Output& output) {
  Table table = {
      {"CHANNEL", "LIBRARY", "ARCH", "HOSTS", "EFFECT", "FROM", "TO", "WHY"}};
  for (const v1::ChannelImpact& channel : change.impacts()) {
    for (const v1::Effect& effect : channel.impact().effects()) {
      table.push_back(
          {channel.channel(),
           effect.library() == effect.name()
               ? effect.name()
               : absl::StrCat(effect.name(), "/", effect.library()),
           effect.processor(), absl::StrCat(effect.hosts()),
           InWords(effect.kind()),
           VersionAndFit(effect.version_before(), effect.fit_before()),
           VersionAndFit(effect.version_after(), effect.fit_after()),
           effect.reason()});
    }
  }
  if (table.size() == 1) return false;
  output.Print(table);
  output.Line();
  return true;
}

std::string Loss(const v1::ChangeResponse& change) {
  int64_t hosts = 0;
  for (const v1::ChannelImpact& channel : change.impacts()) {
    hosts += channel.impact().losing_hosts();
  }
  return Count(hosts, "live host") + " would lose coverage";
}

}  // namespace

absl::StatusOr<std::unique_ptr<client::Connection>> Connect(Flags& flags) {
  ServerFlags server(flags);
  RETURN_IF_ERROR(flags.Parse());
  ASSIGN_OR_RETURN(client::ConnectionOptions options, server.Options());
  return std::make_unique<client::Connection>(std::move(options));
}

void AddArtifactArgument(Flags& flags, std::string* target, std::string name) {
  flags.Require(std::move(name), target,
                "An artifact's id or the start of one, NAME=VERSION, or a name "
                "that only one artifact has");
}

void AddLimit(Flags& flags, int64_t* target) {
  flags.Add("--limit", target, "List at most this many; 0 lists all", "N");
}

ChangeFlags::ChangeFlags(Flags& flags) {
  flags.Add("-n,--dry-run", &dry_run_, "Show the impact and change nothing");
  flags.Add("--force", &force_, "Go on although a live host loses coverage");
}

v1::ChangeOptions ChangeFlags::Options() const {
  v1::ChangeOptions options;
  options.set_validate_only(dry_run_);
  options.set_force(force_);
  return options;
}

absl::Status ChangeFlags::Report(const v1::ChangeResponse& change,
                                 const std::string& done,
                                 const Output& output) const {
  const bool has_impact = PrintImpact(change, output);
  if (dry_run_) {
    if (!has_impact) output.Line("No live host would be affected.");
    if (change.needs_force() && !force_) {
      output.Line(Loss(change) + ", so this needs --force.");
    }
    output.Line("Dry run: nothing was changed.");
    return absl::OkStatus();
  }
  if (!change.applied()) {
    return WithReason(absl::FailedPreconditionError(absl::StrCat(
                          "nothing was changed, because ", Loss(change),
                          "; give --force to go on")),
                      "NEEDS_FORCE");
  }
  output.Line(done);
  if (change.rollout_started()) {
    output.Line(
        "It rolls out by arch, a canary first; `gfxdepot rollout list` shows "
        "how far.");
  }
  return absl::OkStatus();
}

}  // namespace gfxdepot::cli
