#include "policy/assignment.h"

#include <algorithm>
#include <compare>
#include <set>

#include "absl/functional/function_ref.h"
#include "gpu/releases.h"

// Kinds are settled one at a time, and the best few partial plans are kept. A
// real host has so few kinds that all are kept, and a host with dozens
// still takes milliseconds.

namespace gfxdepot::policy {
namespace {

using gpu::Processor;

constexpr size_t kPlansKept = 64;

// What a build does for some devices. Greater is better, so costs are negative.
struct Service {
  int discrete = 0;
  int devices = 0;
  // Its libraries that lack code which another build or override would give.
  int lost_libraries = 0;
  int generic = 0;

  void operator+=(const Service& other) {
    discrete += other.discrete;
    devices += other.devices;
    lost_libraries += other.lost_libraries;
    generic += other.generic;
  }
  friend auto operator<=>(const Service&, const Service&) = default;
};

struct Merit {
  Service service;
  // It is blocked on a device that is in sight.
  bool blocked = false;
};

// By name, then by build.
using Merits = std::vector<std::vector<Merit>>;

// One effective processor for one kind.
struct Guise {
  Processor effective;
  int preference;
  Merits merits = {};
};

// Greater is better, and the members are in the order of their weight.
struct Score {
  int discrete = 0;
  // Integrated GPUs under an override, beside a card. Programs spread their
  // work to them, and often crash there.
  int needless_overrides = 0;
  // A library can abort on a device that it has no code for. So an integrated
  // GPU is hidden if that makes a name complete; a card never is.
  int complete_names = 0;
  int served_discrete = 0;
  int devices = 0;
  int served_devices = 0;
  int lost_libraries = 0;
  int overridden = 0;
  int generic = 0;
  int age = 0;
  int preference = 0;
  // Between two cards that cannot be used together, the newer wins.
  int64_t newness = 0;

  friend auto operator<=>(const Score&, const Score&) = default;
};

struct Partial {
  // For each kind so far; null if it is hidden.
  std::vector<const Guise*> guises;
  Merits merits;
  // For each name, the index of its build, or -1.
  std::vector<int> chosen;
  int overridden_integrated = 0;
  Score score;
};

// Whether the build has a rocBLAS that needs no override on the device.
bool HasNativeBlas(const Build& build, const gpu::Target& device) {
  bool has_rocblas = false;
  for (const Build::Library& library : build.libraries()) {
    const bool is_rocblas = library.name == "rocblas";
    if (!is_rocblas && (library.name != "hipblaslt" ||
                        !gpu::RocblasUsesHipblaslt(device.processor()))) {
      continue;
    }
    if (!build.CodeFor(library, device, device.processor())) return false;
    has_rocblas |= is_rocblas;
  }
  return has_rocblas;
}

// An override reaches all of a process's code, and costs rocBLAS its tuning. So
// where the name's best build has a native rocBLAS, the other libraries that an
// override would bring do not speak for it. Builds keep their order under each
// guise, in case another name needs that one.
void DiscountOverrides(const DeviceKind& kind, const Builds& builds,
                       std::vector<Guise>& guises) {
  if (builds.empty()) return;
  const std::vector<Merit>& native = guises.front().merits.back();
  const auto best = std::ranges::max_element(native, {}, &Merit::service);
  if (best->service.devices == 0 || best->service.lost_libraries == 0 ||
      !HasNativeBlas(builds[best - native.begin()], kind.target)) {
    return;
  }
  for (Guise& guise : absl::MakeSpan(guises).subspan(1)) {
    std::vector<Merit>& merits = guise.merits.back();
    const int gain =
        std::ranges::max(merits, {}, &Merit::service).service.lost_libraries -
        best->service.lost_libraries;
    for (Merit& merit : merits) {
      if (gain > 0 && merit.service.devices > 0) {
        merit.service.lost_libraries -= gain;
      }
    }
  }
}

// How one name's builds serve a kind under each guise.
void AddMerits(const DeviceKind& kind, const Builds& builds,
               std::vector<Guise>& guises) {
  std::set<absl::string_view> attainable;
  std::vector<std::pair<Merit*, absl::string_view>> lacking;
  for (Guise& guise : guises) {
    std::vector<Merit>& merits = guise.merits.emplace_back(builds.size());
    for (size_t i = 0; i < builds.size(); ++i) {
      const Build& build = builds[i];
      merits[i].blocked = build.BlockOn(kind.target.processor()) != nullptr;
      if (merits[i].blocked || !build.refusal().empty()) continue;
      Service& service = merits[i].service;
      for (const Build::Library& library : build.libraries()) {
        const Build::Code* code =
            build.CodeFor(library, kind.target, guise.effective);
        if (code == nullptr) {
          lacking.emplace_back(&merits[i], library.name);
          continue;
        }
        attainable.insert(library.name);
        service.devices = kind.count;
        service.discrete = kind.integrated ? 0 : kind.count;
        if (code->target.processor().generic()) service.generic = -kind.count;
      }
    }
  }
  for (const auto& [merit, library] : lacking) {
    if (attainable.contains(library)) {
      merit->service.lost_libraries -= merit->service.devices;
    }
  }
}

std::vector<Guise> GuisesFor(const DeviceKind& kind,
                             const std::vector<Builds>& names,
                             const gpu::Tables& tables) {
  std::vector<Guise> guises = {{kind.target.processor(), 0}};
  for (const auto& rule : tables.SubstitutionsFor(kind.target.processor())) {
    if (rule.enabled) {
      guises.push_back({rule.code, static_cast<int>(guises.size())});
    }
  }
  for (const Builds& builds : names) {
    AddMerits(kind, builds, guises);
    DiscountOverrides(kind, builds, guises);
  }
  return guises;
}

bool NeedsOverridesPerNode(const Partial& partial) {
  std::set<Processor> effective;
  for (const Guise* guise : partial.guises) {
    if (guise != nullptr) effective.insert(guise->effective);
  }
  return partial.score.overridden != 0 && effective.size() > 1;
}

// Of a name's builds that can be used and are `wanted`; -1 if there is none.
int BestBuild(const Builds& builds, const std::vector<Merit>& merits,
              bool per_node, absl::FunctionRef<bool(int)> wanted) {
  int best = -1;
  for (int i = 0; i < std::ssize(builds); ++i) {
    if (merits[i].service.devices > 0 && !merits[i].blocked &&
        (!per_node || builds[i].overrides_per_node()) &&
        (best < 0 || merits[i].service > merits[best].service) && wanted(i)) {
      best = i;
    }
  }
  return best;
}

// The kinds that are in sight although no chosen build serves them.
int CountUnserved(const Partial& partial) {
  return std::ranges::count_if(partial.guises, [&](const Guise* guise) {
    if (guise == nullptr) return false;
    for (size_t name = 0; name < partial.chosen.size(); ++name) {
      const int build = partial.chosen[name];
      if (build >= 0 && guise->merits[name][build].service.devices > 0) {
        return false;
      }
    }
    return true;
  });
}

// Each name takes its best build. If they all serve the same cards, one gives
// way to a build for another. False if a device in sight is still unserved.
bool ChooseBuilds(const std::vector<Builds>& names, Partial& partial) {
  const bool per_node = NeedsOverridesPerNode(partial);
  for (size_t name = 0; name < names.size(); ++name) {
    partial.chosen[name] = BestBuild(names[name], partial.merits[name],
                                     per_node, [](int) { return true; });
  }
  int unserved = CountUnserved(partial);
  if (names.size() == 1) return unserved == 0;
  for (size_t name = 0; name < names.size() && unserved > 0; ++name) {
    const int first = partial.chosen[name];
    const int other =
        BestBuild(names[name], partial.merits[name], per_node, [&](int build) {
          partial.chosen[name] = build;
          return CountUnserved(partial) < unserved;
        });
    partial.chosen[name] = other < 0 ? first : other;
    unserved = CountUnserved(partial);
  }
  return unserved == 0;
}

// Sets the part of the score that the chosen builds decide.
void ScoreBuilds(Partial& partial) {
  Score& score = partial.score;
  score.complete_names = 0;
  score.age = 0;
  Service total;
  for (size_t name = 0; name < partial.chosen.size(); ++name) {
    const int build = partial.chosen[name];
    if (build < 0) continue;
    const Service& service = partial.merits[name][build].service;
    total += service;
    score.complete_names += service.devices == score.devices ? 1 : 0;
    score.age -= build;
  }
  score.served_discrete = total.discrete;
  score.served_devices = total.devices;
  score.lost_libraries = total.lost_libraries;
  score.generic = total.generic;
}

// Empty if it would leave a device in sight that no chosen build serves.
std::optional<Partial> Extend(Partial partial, const DeviceKind& kind,
                              const Guise& guise,
                              const std::vector<Builds>& names) {
  partial.guises.push_back(&guise);
  for (size_t name = 0; name < names.size(); ++name) {
    for (size_t i = 0; i < names[name].size(); ++i) {
      partial.merits[name][i].service += guise.merits[name][i].service;
      partial.merits[name][i].blocked |= guise.merits[name][i].blocked;
    }
  }
  Score& score = partial.score;
  score.devices += kind.count;
  score.discrete += kind.integrated ? 0 : kind.count;
  score.overridden -= guise.preference == 0 ? 0 : kind.count;
  if (kind.integrated && guise.preference != 0) {
    partial.overridden_integrated += kind.count;
  }
  if (score.discrete > 0) {
    score.needless_overrides = -partial.overridden_integrated;
  }
  score.preference -= guise.preference;
  score.newness += kind.target.processor().KfdVersion();
  if (!ChooseBuilds(names, partial)) return std::nullopt;
  ScoreBuilds(partial);
  return partial;
}

}  // namespace

Assignment BestAssignment(const std::vector<DeviceKind>& kinds,
                          const std::vector<Builds>& names,
                          const gpu::Tables& tables) {
  std::vector<Partial> partials(1);
  partials[0].chosen.assign(names.size(), -1);
  for (const Builds& builds : names) {
    partials[0].merits.emplace_back(builds.size());
  }
  std::vector<std::vector<Guise>> guises;
  guises.reserve(kinds.size());
  for (const DeviceKind& kind : kinds) {
    guises.push_back(GuisesFor(kind, names, tables));
    std::vector<Partial> longer;
    for (Partial& partial : partials) {
      for (const Guise& guise : guises.back()) {
        if (auto extended = Extend(partial, kind, guise, names)) {
          longer.push_back(*std::move(extended));
        }
      }
      partial.guises.push_back(nullptr);
      longer.push_back(std::move(partial));
    }
    std::ranges::sort(longer, std::greater(), &Partial::score);
    longer.resize(std::min(longer.size(), kPlansKept));
    partials = std::move(longer);
  }

  Assignment plan;
  for (const Guise* guise : partials[0].guises) {
    plan.effective.emplace_back();
    if (guise != nullptr) plan.effective.back() = guise->effective;
  }
  for (size_t name = 0; name < names.size(); ++name) {
    const int chosen = partials[0].chosen[name];
    plan.chosen.push_back(chosen < 0 ? nullptr : &names[name][chosen]);
  }
  return plan;
}

}  // namespace gfxdepot::policy
