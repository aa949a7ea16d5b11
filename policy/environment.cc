#include "policy/environment.h"

#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace gfxdepot::policy {

std::map<std::string, std::string> EnvironmentFor(const v1::Profile& profile,
                                                  const Guises& effective,
                                                  OverrideForms forms) {
  Guises own;
  std::vector<int> visible;
  std::set<gpu::Processor> in_use;
  std::optional<gpu::Processor> plain;
  for (int i = 0; i < profile.devices_size(); ++i) {
    const auto target = gpu::Target::Parse(profile.devices(i).target());
    own.emplace_back();
    if (target.ok()) own[i] = target->processor();
    if (!effective[i]) continue;
    visible.push_back(i);
    in_use.insert(*effective[i]);
    if (!plain && effective[i] != own[i]) plain = effective[i];
  }
  std::map<std::string, std::string> environment;
  if (!visible.empty() && std::ssize(visible) < profile.devices_size()) {
    environment[profile.os() == "windows" ? "HIP_VISIBLE_DEVICES"
                                          : "ROCR_VISIBLE_DEVICES"] =
        absl::StrJoin(visible, ",");
  }
  if (!plain) return environment;
  if (in_use.size() > 1 && !forms.plain_too) plain.reset();
  if (plain) environment[gpu::kOverride] = plain->OverrideValue();
  for (int i = 0; i < profile.devices_size() && forms.per_node; ++i) {
    const std::optional<gpu::Processor>& wanted =
        effective[i] ? effective[i] : own[i];
    if (!wanted || wanted == (plain ? plain : own[i])) continue;
    environment[absl::StrCat(gpu::kOverride, "_", profile.devices(i).node())] =
        wanted->OverrideValue();
  }
  return environment;
}

}  // namespace gfxdepot::policy
