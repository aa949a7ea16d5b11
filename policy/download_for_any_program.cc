// A program that is not known gets every build that fits.

#include <set>

#include "base/status.h"
#include "policy/download_shortage.h"
#include "policy/download_way.h"
#include "policy/resolve.h"

namespace gfxdepot::policy {
namespace {

// Those of the channel that someone with this OS may miss.
std::set<std::string> LibrariesOf(const Builds& builds, const std::string& os) {
  std::set<std::string> all;
  std::set<std::string> for_os;
  for (const Build& build : builds) {
    const std::string& own_os = build.artifact().os();
    for (const Build::Library& library : build.libraries()) {
      all.insert(library.name);
      if (own_os.empty() || own_os == os) for_os.insert(library.name);
    }
  }
  if (all.empty()) return {"rocblas"};
  return for_os.empty() ? all : for_os;
}

}  // namespace

absl::StatusOr<Way> WayForAnyProgram(const v1::Profile& profile,
                                     const Shortlist& shortlist,
                                     const gpu::Tables& tables) {
  ASSIGN_OR_RETURN(const v1::Resolution all,
                   Resolve(profile, shortlist, {}, tables));
  Way way = {.hip_version = HipVersionOf(profile)};
  *way.resolution.mutable_devices() = all.devices();
  *way.resolution.mutable_environment() = all.environment();
  for (v1::DeviceFit& fit : *way.resolution.mutable_devices()) {
    if (!IsServed(fit)) fit.clear_reason();
  }
  for (const v1::Choice& choice : all.choices()) {
    if (!Served(choice)) continue;
    *way.resolution.add_choices() = choice;
    way.outcome = Way::Outcome::kWithZip;
  }
  Shortlist sorted = shortlist;
  const Builds builds = BuildsOf(sorted, profile, tables);
  for (const int i : MainDevices(profile)) {
    ASSIGN_OR_RETURN(const auto device,
                     gpu::Target::Parse(profile.devices(i).target()));
    std::set<std::string> missed = LibrariesOf(builds, profile.os());
    for (const v1::Choice& choice : way.resolution.choices()) {
      for (const v1::LibraryFit& library : choice.libraries()) {
        if (IsServed(library.devices(i))) missed.erase(library.name());
      }
    }
    for (const std::string& library : missed) {
      AddShortage(device.processor(), library,
                  WhyNoBuild(builds, library, device, profile.os())
                      .value_or("it cannot be used together with the rest"),
                  profile, way);
    }
  }
  return way;
}

}  // namespace gfxdepot::policy
