#include "cli/host/sync_flags.h"

#include <limits>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "artifact/signature.h"
#include "base/status.h"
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
      Annotate(policy::TablesFor(policy::RulesFor(trust, {})).status(),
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
  flags.Add("name", &names_, "What to install; by default all that is on offer",
            "NAME");
  flags.Add("--library", &more_names_, "The same as NAME, for a config file",
            "NAME");
  flags.Add("--no-validate", &no_validate_,
            "Install without running anything, recorded as unproven");
  flags.Add("--retry", &retry_, "Try again the builds that have failed here");
  flags.Add("--label", &labels_, "A label of this host", "KEY=VALUE");
  flags.Add("--host-name", &host_name_,
            "The name to enrol under; by default the machine's", "NAME");
  flags.Add("--feature-file", &feature_file_,
            "Write labels for Kubernetes node-feature-discovery here", "FILE");
  flags.Add("--min-free", &min_free_megabytes_,
            "Start no download that would leave less on the disk", "MB");
}

absl::StatusOr<agent::SyncOptions> SyncFlags::Options() const {
  constexpr int64_t kMegabyte = 1'000'000;
  if (min_free_megabytes_ < 0 ||
      min_free_megabytes_ > std::numeric_limits<int64_t>::max() / kMegabyte) {
    return absl::InvalidArgumentError("--min-free takes megabytes, 0 or more");
  }
  agent::SyncOptions options = {.channel = depot_.channel(),
                                .probe = gpu_.Options(),
                                .validate = !no_validate_,
                                .retry = retry_};
  options.stage.min_free_bytes = min_free_megabytes_ * kMegabyte;
  for (const std::string& text : names_.empty() ? more_names_ : names_) {
    ASSIGN_OR_RETURN(const std::string name, ParseLibraryName(text));
    options.names.insert(name);
  }
  for (const std::string& text : labels_) {
    ASSIGN_OR_RETURN(const Pair label, SplitPair(text, "--label KEY=VALUE"));
    options.labels[label.first] = label.second;
  }
  ASSIGN_OR_RETURN(options.trust, trust_.Read());
  return options;
}

absl::StatusOr<std::unique_ptr<client::Depot>> SyncFlags::OpenDepot(
    const agent::Root& root) const {
  ASSIGN_OR_RETURN(std::unique_ptr<client::Depot> depot, depot_.Open());
  depot->ActAsHost(root.credential_file(), host_name_);
  return depot;
}

}  // namespace gfxdepot::cli
