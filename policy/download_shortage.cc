#include "policy/download_shortage.h"

#include <algorithm>
#include <tuple>

#include "base/version.h"

namespace gfxdepot::policy {

using gpu::Processor;
using gpu::Target;

std::string HipVersionOf(const v1::Profile& profile) {
  return profile.hip_versions().empty() ? "" : profile.hip_versions(0);
}

Builds BuildsOf(Shortlist& shortlist, const v1::Profile& profile,
                const gpu::Tables& tables) {
  std::ranges::sort(shortlist, std::greater(), [](const Contender& one) {
    const bool whole = std::ranges::count(one.artifact->libraries(), "",
                                          &v1::Library::binary_path) == 0;
    return std::tuple(whole, Version(one.artifact->version()), one.sequence);
  });
  TargetCache cache;
  Builds builds;
  for (const Contender& one : shortlist) {
    builds.emplace_back(one, profile, tables, cache);
  }
  return builds;
}

const Build::Library* LibraryIn(const Build& build, const std::string& name) {
  const auto found =
      std::ranges::find(build.libraries(), name, &Build::Library::name);
  return found == build.libraries().end() ? nullptr : &*found;
}

std::vector<int> MainDevices(const v1::Profile& profile) {
  std::vector<int> known;
  for (int i = 0; i < profile.devices_size(); ++i) {
    if (!profile.devices(i).target().empty()) known.push_back(i);
  }
  std::vector<int> cards = known;
  std::erase_if(cards, [&](int i) { return profile.devices(i).integrated(); });
  return cards.empty() ? known : cards;
}

std::optional<std::string> WhyNoBuild(const Builds& builds,
                                      const std::string& name,
                                      const Target& device,
                                      const std::string& os) {
  std::string closest;
  int closeness = -1;
  for (const Build& build : builds) {
    const Build::Library* library = LibraryIn(build, name);
    if (library == nullptr) continue;
    std::string reason = build.WhyNoCode({library, 1}, device);
    if (reason.empty()) return std::nullopt;
    const std::string& own_os = build.artifact().os();
    const int how_close = (build.refusal().empty() ? 1 : 0) +
                          (own_os.empty() || own_os == os ? 1 : 0);
    if (how_close > closeness) {
      closest = std::move(reason);
      closeness = how_close;
    }
  }
  return closest;
}

void AddShortage(const Processor& processor, const std::string& library,
                 const std::string& reason, const v1::Profile& profile,
                 Way& way) {
  if (std::ranges::none_of(way.shortages, [&](const Shortage& one) {
        return one.lack.processor == processor && one.lack.library == library;
      })) {
    way.shortages.push_back(
        {{processor, profile.os(), HipVersionOf(profile), library}, reason});
  }
}

}  // namespace gfxdepot::policy
