#include "policy/resolve.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/version.h"
#include "policy/assignment.h"
#include "policy/build.h"
#include "policy/environment.h"

namespace gfxdepot::policy {
namespace {

absl::StatusOr<HostGpus> GpusOf(const v1::Profile& profile) {
  HostGpus host;
  for (const v1::Profile::Gpu& device : profile.devices()) {
    std::optional<size_t>& index = host.kind_of.emplace_back();
    if (device.target().empty()) continue;
    ASSIGN_OR_RETURN(const auto target, gpu::Target::Parse(device.target()));
    index =
        std::ranges::find_if(host.kinds,
                             [&](const DeviceKind& kind) {
                               return kind.target == target &&
                                      kind.integrated == device.integrated();
                             }) -
        host.kinds.begin();
    if (*index == host.kinds.size()) {
      host.kinds.push_back({target, device.integrated()});
    }
    ++host.kinds[*index].count;
  }
  return host;
}

std::vector<const Contender*> NewestFirst(const Shortlist& shortlist,
                                          const std::string& name) {
  std::vector<const Contender*> builds;
  for (const Contender& build : shortlist) {
    if (build.artifact->name() == name) builds.push_back(&build);
  }
  std::ranges::sort(builds, std::greater(), [](const Contender* one) {
    return std::tuple(Version(one->artifact->version()), one->sequence,
                      absl::string_view(one->artifact->id()));
  });
  return builds;
}

void SetEnvironment(const v1::Profile& profile, const HostGpus& host,
                    const Assignment& plan, v1::Resolution& resolution) {
  Guises effective;
  for (const std::optional<size_t>& kind : host.kind_of) {
    effective.push_back(kind ? plan.effective[*kind] : std::nullopt);
  }
  const bool per_node = std::ranges::all_of(plan.chosen, [](const Build* one) {
    return one == nullptr || one->overrides_per_node();
  });
  const auto variables = EnvironmentFor(profile, effective, {per_node});
  resolution.mutable_environment()->insert(variables.begin(), variables.end());
}

// Names the libraries that a GPU loses by running as itself.
void AddLosses(const v1::Choice& choice, const Build& build,
               const HostGpus& host, const Assignment& plan,
               v1::Resolution& resolution) {
  std::set<std::string> notes;
  for (size_t kind = 0; kind < host.kinds.size(); ++kind) {
    const gpu::Target& device = host.kinds[kind].target;
    if (plan.effective[kind] != device.processor()) continue;
    std::vector<std::string> lost;
    bool served = false;
    for (const Build::Library& library : build.libraries()) {
      if (build.CodeFor(library, device, device.processor()) != nullptr) {
        served = true;
      } else if (build.WhyNoCode({&library, 1}, device).empty()) {
        lost.push_back(library.name);
      }
    }
    if (!served || lost.empty()) continue;
    const std::string& processor = device.processor().name();
    notes.insert(absl::StrCat(choice.name(), " runs its own ", processor,
                              " code, with no override, and so does without ",
                              absl::StrJoin(lost, " and "),
                              " there. Programs that call ",
                              lost.size() == 1 ? "it" : "them",
                              " need a build for ", processor, "."));
  }
  for (const std::string& note : notes) resolution.add_notes(note);
}

void AddNotes(const v1::Choice& choice, const Build& build,
              v1::Resolution& resolution) {
  std::set<std::string> exposed;
  for (const v1::DeviceFit& device : choice.devices()) {
    if (device.fit() == v1::FIT_NONE && !device.effective_processor().empty()) {
      exposed.insert(device.processor());
    }
  }
  if (!exposed.empty()) {
    resolution.add_notes(absl::StrCat(
        choice.name(), " has no code for ", absl::StrJoin(exposed, " or "),
        ", which stays in sight for the other libraries. If that makes it "
        "fail, give it a root of its own."));
  }
  if (build.artifact().os().empty()) {
    resolution.add_notes(absl::StrCat(
        choice.name(),
        " holds kernels alone: the host's own library must have code for ",
        absl::StrJoin(choice.cut_processors(), " and "), " too."));
  }
}

}  // namespace

absl::StatusOr<v1::Resolution> Resolve(const v1::Profile& profile,
                                       const v1::Offer& offer,
                                       absl::Span<const std::string> names) {
  const auto tables = TablesFor(offer.rules());
  return Resolve(profile, ShortlistOf(offer), names, *tables);
}

absl::StatusOr<v1::Resolution> Resolve(const v1::Profile& profile,
                                       const Shortlist& shortlist,
                                       absl::Span<const std::string> names,
                                       const gpu::Tables& tables) {
  ASSIGN_OR_RETURN(const HostGpus host, GpusOf(profile));
  std::vector<std::string> wanted(names.begin(), names.end());
  if (wanted.empty()) {
    std::ranges::copy(NamesOf(shortlist), std::back_inserter(wanted));
  }
  std::vector<Builds> builds(wanted.size());
  TargetCache cache;
  for (size_t i = 0; i < wanted.size(); ++i) {
    for (const Contender* build : NewestFirst(shortlist, wanted[i])) {
      builds[i].emplace_back(*build, profile, tables, cache);
    }
  }
  const Assignment plan = BestAssignment(host.kinds, builds, tables);

  v1::Resolution resolution;
  if (wanted.empty()) {
    *resolution.mutable_devices() =
        ExplainChoice("any name", {}, nullptr, host, plan, tables).devices();
  }
  for (size_t i = 0; i < wanted.size(); ++i) {
    const v1::Choice& choice = *resolution.add_choices() =
        ExplainChoice(wanted[i], builds[i], plan.chosen[i], host, plan, tables);
    if (plan.chosen[i] != nullptr) {
      AddNotes(choice, *plan.chosen[i], resolution);
      AddLosses(choice, *plan.chosen[i], host, plan, resolution);
    }
    if (i == 0) *resolution.mutable_devices() = choice.devices();
    for (int device = 0; device < choice.devices_size(); ++device) {
      v1::DeviceFit& best = *resolution.mutable_devices(device);
      if (choice.devices(device).fit() < best.fit()) {
        best = choice.devices(device);
      }
    }
  }
  SetEnvironment(profile, host, plan, resolution);
  return resolution;
}

std::shared_ptr<const gpu::Tables> TablesFor(const v1::GpuRules& rules) {
  if (rules.ByteSizeLong() == 0) {
    return std::shared_ptr<const gpu::Tables>(&gpu::Tables::Builtin(),
                                              [](const gpu::Tables*) {});
  }
  return std::make_shared<const gpu::Tables>(gpu::Tables::WithUsable(rules));
}

gpu::ProcessorSet ProcessorsOf(const v1::Profile& profile) {
  gpu::ProcessorSet processors;
  for (const v1::Profile::Gpu& device : profile.devices()) {
    if (const auto target = gpu::Target::Parse(device.target()); target.ok()) {
      processors.insert(target->processor());
    }
  }
  return processors;
}

v1::Profile ProfileOf(const v1::DeviceList& devices) {
  v1::Profile profile;
  uint32_t node = 0;
  for (const v1::Device& device : devices.devices()) {
    if (!device.unusable_reason().empty()) continue;
    node = device.node() != 0 ? device.node() : node + 1;
    v1::Profile::Gpu& gpu = *profile.add_devices();
    gpu.set_target(device.target());
    gpu.set_node(node);
    gpu.set_integrated(device.integrated());
  }
  return profile;
}

}  // namespace gfxdepot::policy
