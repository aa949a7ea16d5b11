#include "agent/root/settings.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "agent/root/state.h"
#include "artifact/signature.h"
#include "base/status.h"
#include "re2/re2.h"

namespace gfxdepot::agent {
namespace {

bool IsSound(const v1::RootSettings& settings) {
  const auto is_key = [](const std::string& bytes) {
    return artifact::PublicKey::FromBytes(bytes).ok();
  };
  const auto names_own_file = [](const v1::KnownServer& server) {
    return RE2::FullMatch(server.credential_suffix(), "(-[0-9a-f]+)?");
  };
  return std::ranges::all_of(settings.trust().keys(), is_key) &&
         std::ranges::all_of(settings.servers(), names_own_file);
}

std::string KeepOldOf(const v1::RootSettings& settings) {
  return settings.has_keep_old_seconds()
             ? absl::FormatDuration(absl::Seconds(settings.keep_old_seconds()))
             : "";
}

template <typename Setting>
void Replace(const Setting& given, bool forget, Setting* setting) {
  if (forget || !given.empty()) *setting = given;
}

}  // namespace

absl::StatusOr<v1::RootSettings> ReadSettings(const Root& root) {
  const absl::StatusOr<std::string> json =
      ReadSavedText(root.settings_file(), size_t{16} << 20);
  v1::RootSettings settings;
  if (absl::IsNotFound(json.status())) return settings;
  RETURN_IF_ERROR(json.status());
  if (json->starts_with('{') && ParseJson(*json, settings) &&
      IsSound(settings)) {
    return settings;
  }
  return WithReason(
      absl::FailedPreconditionError(absl::StrCat(
          root.settings_file().string(),
          " is damaged. Remove it, and sync again with the root's trusted "
          "keys and its server")),
      "DAMAGED_STATE");
}

absl::Status SaveSettings(const Root& root, const v1::RootSettings& settings) {
  ASSIGN_OR_RETURN(const v1::RootSettings saved, ReadSettings(root));
  if (Equal(saved, settings)) return absl::OkStatus();
  absl::Status written =
      WriteFileDurably(root.settings_file(), AsJson(settings));
  root.HandOver({});
  return written;
}

v1::RootSettings Changed(v1::RootSettings remembered,
                         const SettingsChange& change) {
  const auto& [given, forget] = change;
  v1::Trust& trust = *remembered.mutable_trust();
  Replace(given.trust().keys(), forget.keys, trust.mutable_keys());
  Replace(given.trust().opt_ins(), forget.substitutes, trust.mutable_opt_ins());
  if (trust.ByteSizeLong() == 0) remembered.clear_trust();
  Replace(given.labels(), forget.labels, remembered.mutable_labels());
  Replace(given.names(), forget.names, remembered.mutable_names());
  Replace(given.channel(), forget.channel, remembered.mutable_channel());
  Replace(given.check_command(), forget.check_command,
          remembered.mutable_check_command());
  if (forget.check_command || given.check_command_seconds() > 0) {
    remembered.set_check_command_seconds(given.check_command_seconds());
  }
  if (forget.keep_old) remembered.clear_keep_old_seconds();
  if (given.has_keep_old_seconds()) {
    remembered.set_keep_old_seconds(given.keep_old_seconds());
  }
  Replace(given.cdi_file(), forget.cdi_file, remembered.mutable_cdi_file());
  if (remembered.channel().empty()) remembered.set_channel(kDefaultChannel);
  return remembered;
}

std::vector<std::string> DescribeRemembered(const v1::RootSettings& remembered,
                                            const SettingsChange& change) {
  const auto& [given, forget] = change;
  std::vector<std::string> parts;
  const auto add = [&](const char* what, const auto& replacement,
                       bool forgotten, const std::string& text) {
    if (replacement.empty() && !forgotten && !text.empty()) {
      parts.push_back(absl::StrCat(what, " ", text));
    }
  };
  add("keys", given.trust().keys(), forget.keys,
      absl::StrJoin(remembered.trust().keys(), " ",
                    [](std::string* text, const std::string& bytes) {
                      const auto key = artifact::PublicKey::FromBytes(bytes);
                      if (key.ok()) text->append(key->Fingerprint());
                    }));
  add("substitutes", given.trust().opt_ins(), forget.substitutes,
      absl::StrJoin(remembered.trust().opt_ins(), " ",
                    [](std::string* text, const v1::SubstitutionOptIn& one) {
                      absl::StrAppend(text, one.device_processor(), "=",
                                      one.code_processor());
                    }));
  add("channel", given.channel(), forget.channel,
      remembered.channel() == kDefaultChannel ? "" : remembered.channel());
  add("names", given.names(), forget.names,
      absl::StrJoin(remembered.names(), " "));
  add("check-command", given.check_command(), forget.check_command,
      remembered.check_command());
  add("keep-old", KeepOldOf(given), forget.keep_old, KeepOldOf(remembered));
  add("cdi-file", given.cdi_file(), forget.cdi_file, remembered.cdi_file());
  add("labels", given.labels(), forget.labels,
      absl::StrJoin(std::map<std::string, std::string>(
                        remembered.labels().begin(), remembered.labels().end()),
                    " ", absl::PairFormatter("=")));
  return parts;
}

bool HoldsNothing(const Root& root) {
  const absl::StatusOr<v1::AgentState> state = root.ReadState();
  const absl::StatusOr<v1::RootSettings> settings = ReadSettings(root);
  return state.ok() && state->trees().empty() && settings.ok() &&
         settings->trust().ByteSizeLong() == 0 && settings->labels().empty() &&
         settings->check_command().empty() && settings->servers().empty() &&
         !Exists(root.credential_file());
}

}  // namespace gfxdepot::agent
