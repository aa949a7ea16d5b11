#include "cli/host/sync_flags.h"

#include <limits>
#include <set>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "agent/round/host_identity.h"
#include "artifact/signature.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/host/library_name.h"
#include "policy/resolve.h"

namespace gfxdepot::cli {
namespace {

using Pair = std::pair<std::string, std::string>;

absl::StatusOr<Pair> SplitPair(const std::string& text,
                               absl::string_view example) {
  Pair pair = absl::StrSplit(text, absl::MaxSplits('=', 1));
  absl::StripAsciiWhitespace(&pair.first);
  absl::StripAsciiWhitespace(&pair.second);
  if (!pair.first.empty() && absl::StrContains(text, '=')) return pair;
  return absl::InvalidArgumentError(
      absl::StrCat("\"", text, "\" is not of the form ", example));
}

// A root could not store anything else.
absl::Status CheckIsText(absl::string_view flag, const std::string& value) {
  if (ValidUtf8(value) == value) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(flag, " \"", ValidUtf8(value), "\" is not UTF-8"));
}

absl::StatusOr<std::string> ParseCdiFile(const Path& file) {
  if (file.empty()) return "";
  RETURN_IF_ERROR(CheckIsText("--cdi-file", file.string()));
  if (file.extension() != ".json" && file.extension() != ".yaml") {
    return absl::InvalidArgumentError(
        "container runtimes read only a --cdi-file that ends in .json or "
        ".yaml, "
        "such as /run/cdi/gfxdepot.json");
  }
  return AbsoluteOrSame(file).string();
}

}  // namespace

TrustFlags::TrustFlags(Flags& flags, const std::string& key_help) {
  flags.Add("--trust-key", &key_files_, key_help, "PEM");
  flags.Add("--allow-substitute", &substitutes_,
            "Let one processor run another's code where that needs "
            "consent",
            "DEVICE=CODE");
}

absl::StatusOr<v1::Trust> TrustFlags::Read() const {
  v1::Trust trust;
  for (const std::string& text : substitutes_) {
    ASSIGN_OR_RETURN(const Pair pair,
                     SplitPair(absl::AsciiStrToLower(text),
                               "--allow-substitute DEVICE=CODE"));
    v1::SubstitutionOptIn& opt_in = *trust.add_opt_ins();
    opt_in.set_device_processor(pair.first);
    opt_in.set_code_processor(pair.second);
  }
  RETURN_IF_ERROR(
      Annotate(gpu::Tables::With(policy::RulesFor(trust, {})).status(),
               "--allow-substitute"));
  ASSIGN_OR_RETURN(const auto keys, artifact::LoadPublicKeys(key_files_));
  for (const artifact::PublicKey& key : keys) trust.add_keys(key.bytes());
  return trust;
}

SyncFlags::SyncFlags(Flags& flags)
    : root_(flags),
      trust_(flags, "Install only what a key in this file has signed"),
      depot_(flags),
      gpu_(flags) {
  flags.Add("name", &names_,
            "What to install; by default what the root follows, or all that is "
            "on offer",
            "NAME");
  flags.Add("--library", &more_names_, "The same as NAME, for a config file",
            "NAME");
  flags.Add("--no-validate", &no_validate_,
            "Install without running anything, recorded as unproven");
  flags.Add("--check-command", &check_command_,
            "Switch only if this passes under the new libraries: 0 passes, 75 "
            "means later, and any other end fails the build",
            "CMD");
  flags.Add("--check-command-timeout", &check_command_timeout_,
            "How long that command may take; the default is 10m");
  flags.Add("--retry", &retry_, "Try again the builds that have failed here");
  flags.Add("--label", &labels_, "A label of this host", "KEY=VALUE");
  flags
      .Add("--forget", &forget_,
           "Clear what the root remembers of that, unless it is given too; "
           "may be repeated")
      .choices = {"keys",   "substitutes",   "labels",   "channel",
                  "names",  "check-command", "keep-old", "cdi-file",
                  "server", "host",          "all"};
  flags.Add("--host-name", &host_name_,
            "The name to enrol under; by default the machine's", "NAME");
  flags.Add("--feature-file", &feature_file_,
            "Write labels for Kubernetes node-feature-discovery here", "FILE");
  flags.Add("--cdi-file", &cdi_file_,
            "Keep this .json file as `env --format cdi` would write it",
            "FILE");
  flags.Add(
      "--keep-old", &keep_old_,
      "How long a tree stays after it has left service; the default is 7d");
  flags.Add("--min-free", &min_free_megabytes_,
            "Start no download that would leave less on the disk", "MB");
}

absl::StatusOr<agent::SyncOptions> SyncFlags::Options() const {
  constexpr int64_t kMegabyte = 1'000'000;
  if (min_free_megabytes_ < 0 ||
      min_free_megabytes_ > std::numeric_limits<int64_t>::max() / kMegabyte) {
    return absl::InvalidArgumentError("--min-free takes megabytes, 0 or more");
  }
  agent::SyncOptions options = {.probe = gpu_.Options(),
                                .from_archive = from_archive(),
                                .validate = !no_validate_,
                                .retry = retry_};
  ASSIGN_OR_RETURN(options.program, root_.Program());
  options.stage.min_free_bytes = min_free_megabytes_ * kMegabyte;
  return options;
}

absl::StatusOr<agent::SettingsChange> SyncFlags::Change() const {
  agent::SettingsChange change;
  change.forget = {.keys = Forgets("keys"),
                   .substitutes = Forgets("substitutes"),
                   .labels = Forgets("labels"),
                   .channel = Forgets("channel"),
                   .names = Forgets("names"),
                   .check_command = Forgets("check-command"),
                   .keep_old = Forgets("keep-old"),
                   .cdi_file = Forgets("cdi-file")};
  v1::RootSettings& given = change.given;
  RETURN_IF_ERROR(CheckIsText("--channel", depot_.given_channel()));
  given.set_channel(depot_.given_channel());
  RETURN_IF_ERROR(CheckIsText("--check-command", check_command_));
  given.set_check_command(check_command_);
  given.set_check_command_seconds(WholeSeconds(check_command_timeout_));
  if (keep_old_ >= absl::ZeroDuration()) {
    given.set_keep_old_seconds(WholeSeconds(keep_old_));
  }
  ASSIGN_OR_RETURN(*given.mutable_cdi_file(), ParseCdiFile(cdi_file_));
  std::set<std::string> names;
  for (const std::string& text : names_.empty() ? more_names_ : names_) {
    ASSIGN_OR_RETURN(const std::string name, ParseLibraryName(text));
    names.insert(name);
  }
  given.mutable_names()->Assign(names.begin(), names.end());
  for (const std::string& text : labels_) {
    RETURN_IF_ERROR(CheckIsText("--label", text));
    ASSIGN_OR_RETURN(const Pair label, SplitPair(text, "--label KEY=VALUE"));
    (*given.mutable_labels())[label.first] = label.second;
  }
  ASSIGN_OR_RETURN(*given.mutable_trust(), trust_.Read());
  return change;
}

agent::UplinkOptions SyncFlags::Uplink() const {
  agent::UplinkOptions options = depot_.Uplink();
  options.forget = Forgets("server");
  options.host_name = host_name_;
  options.sysfs_root = gpu_.sysfs_root;
  return options;
}

absl::Status SyncFlags::CheckHost(const agent::Root& root) const {
  // "all" leaves it out, since that would let two hosts share a root.
  if (absl::c_linear_search(forget_, "host")) return absl::OkStatus();
  return agent::CheckIsThisHosts(root, host_name_, gpu_.sysfs_root);
}

bool SyncFlags::Forgets(absl::string_view setting) const {
  return absl::c_linear_search(forget_, setting) ||
         absl::c_linear_search(forget_, "all");
}

}  // namespace gfxdepot::cli
