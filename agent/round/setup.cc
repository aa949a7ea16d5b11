#include "agent/round/setup.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "agent/root/cdi.h"
#include "agent/root/state.h"
#include "base/status.h"

namespace gfxdepot::agent {
namespace {

void CopySubscription(const v1::RootSettings& from, v1::RootSettings& to) {
  to.set_channel(from.channel());
  *to.mutable_names() = from.names();
}

void SayRemembered(const v1::RootSettings& remembered,
                   const SettingsChange& change, const SyncOptions& options) {
  const auto parts = DescribeRemembered(remembered, change);
  if (parts.empty()) return;
  options.on_step(
      absl::StrCat("This root remembers: ", absl::StrJoin(parts, "; "),
                   ". --forget clears each."));
}

// A file that nobody keeps current would come to name trees that are gone.
absl::Status ChangeCdiFile(const Root& root, const Path& old,
                           const Path& file) {
  if (old == file) return absl::OkStatus();
  if (!file.empty() && (root.owner() || root.program_folder())) {
    return absl::InvalidArgumentError(
        "--cdi-file needs a root of this user's own, and not another user's or "
        "a program's folder");
  }
  return old.empty() || root.owner() ? absl::OkStatus()
                                     : WriteCdiFile(root, {}, old);
}

}  // namespace

absl::StatusOr<Setup> Setup::Begin(Root root, SettingsChange change,
                                   bool dry_run, SyncOptions& options) {
  Setup setup(std::move(root), std::move(change), dry_run);
  ASSIGN_OR_RETURN(v1::RootSettings old, ReadSettings(setup.root_));
  old.clear_servers();
  const SettingsChange& asked = setup.change_;
  v1::RootSettings& remembered = setup.remembered_ = Changed(old, asked);
  if (!dry_run) {
    RETURN_IF_ERROR(
        ChangeCdiFile(setup.root_, old.cdi_file(), remembered.cdi_file()));
  }
  if (options.from_archive) {
    // The names of an archive, and its channel, are for that once.
    if (asked.forget.names) old.clear_names();
    if (asked.forget.channel && !old.channel().empty()) {
      old.set_channel(kDefaultChannel);
    }
    CopySubscription(old, remembered);
    old.clear_channel();
    old.clear_names();
    old.clear_labels();
  } else if (Exists(setup.root_.credential_file())) {
    CopySubscription(old, remembered);
    *remembered.mutable_labels() = old.labels();
  }
  SayRemembered(old, asked, options);
  setup.Apply(options);
  RETURN_IF_ERROR(setup.Save(options));
  return setup;
}

absl::Status Setup::Recall(client::Depot& depot, SyncOptions& options) {
  if (recalled_ || options.from_archive || !remembered_.channel().empty()) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const auto report, depot.LastReport());
  recalled_ = true;
  if (!report) return absl::OkStatus();
  v1::RootSettings last;
  last.set_channel(report->channel());
  *last.mutable_names() = report->names();
  if (remembered_.labels().empty()) {
    *last.mutable_labels() = *remembered_.mutable_labels() = report->labels();
  }
  CopySubscription(last, remembered_);
  SayRemembered(last, change_, options);
  Apply(options);
  return Save(options);
}

absl::Status Setup::Settle(const SyncOptions& options) {
  if (options.from_archive) return absl::OkStatus();
  ASSIGN_OR_RETURN(const v1::AgentState state, root_.ReadState());
  const std::vector<v1::Install> installs = CurrentInstalls(state);
  const v1::RootSettings wanted = Changed(remembered_, change_);
  *remembered_.mutable_labels() = wanted.labels();
  CopySubscription(wanted, remembered_);
  for (const v1::Install& install : installs) {
    const std::string& name = install.choice().name();
    if (options.names.empty() || options.names.contains(name)) continue;
    SayOnce(absl::StrCat(name,
                         " stays as it is, since this root does not follow it. "
                         "Name it too, or give `--forget names`."),
            options);
  }
  return Save(options);
}

void Setup::Apply(SyncOptions& options) const {
  const v1::RootSettings settings = Changed(remembered_, change_);
  const auto& names =
      options.from_archive ? change_.given.names() : settings.names();
  options.trust = settings.trust();
  options.channel = settings.channel();
  options.labels = {settings.labels().begin(), settings.labels().end()};
  options.names = {names.begin(), names.end()};
  options.keep_old = settings.has_keep_old_seconds()
                         ? absl::Seconds(settings.keep_old_seconds())
                         : kKeepOld;
  options.check_command = {settings.check_command()};
  if (settings.check_command_seconds() > 0) {
    options.check_command.timeout =
        absl::Seconds(settings.check_command_seconds());
  }
}

// A full disk must not keep a round from taking a blocked build out of service.
absl::Status Setup::Save(const SyncOptions& options) {
  if (dry_run_) return absl::OkStatus();
  ASSIGN_OR_RETURN(const v1::RootSettings saved, ReadSettings(root_));
  v1::RootSettings settings = remembered_;
  *settings.mutable_servers() = saved.servers();
  absl::Status status = SaveSettings(root_, settings);
  if (!absl::IsResourceExhausted(status)) return status;
  SayOnce("The disk is full, so this root cannot remember what it was given.",
          options);
  return absl::OkStatus();
}

void Setup::SayOnce(const std::string& line, const SyncOptions& options) {
  if (said_.insert(line).second) options.on_step(line);
}

}  // namespace gfxdepot::agent
