#include "policy/assignment.h"

#include <algorithm>
#include <compare>
#include <set>

#include "absl/functional/function_ref.h"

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

struct Standing {
  Service service;
  // It is blocked on a device that is in sight.
  bool blocked = false;
};

// By name, then by build.
using Standings = std::vector<std::vector<Standing>>;

// One effective processor for one kind.
struct Option {
  Processor effective;
  int preference;
  Standings standings = {};
};

// Greater is better, and the members are in the order of their weight.
struct Score {
  int discrete = 0;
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
  std::vector<const Option*> options;
  Standings standings;
  // For each name, the index of its build, or -1.
  std::vector<int> chosen;
  Score score;
};

// How one name's builds serve a kind under each option.
void AddStandings(const DeviceKind& kind, const Builds& builds,
                  std::vector<Option>& options) {
  std::set<absl::string_view> attainable;
  std::vector<std::pair<Standing*, absl::string_view>> lacking;
  for (Option& option : options) {
    std::vector<Standing>& standings =
        option.standings.emplace_back(builds.size());
    for (size_t i = 0; i < builds.size(); ++i) {
      const Build& build = builds[i];
      standings[i].blocked = build.BlockOn(kind.target.processor()) != nullptr;
      if (standings[i].blocked || !build.refusal().empty()) continue;
      Service& service = standings[i].service;
      for (const Build::Library& library : build.libraries()) {
        const Build::Code* code =
            build.CodeFor(library, kind.target, option.effective);
        if (code == nullptr) {
          lacking.emplace_back(&standings[i], library.name);
          continue;
        }
        attainable.insert(library.name);
        service.devices = kind.count;
        service.discrete = kind.integrated ? 0 : kind.count;
        if (code->target.processor().generic()) service.generic = -kind.count;
      }
    }
  }
  for (const auto& [standing, library] : lacking) {
    if (attainable.contains(library)) {
      standing->service.lost_libraries -= standing->service.devices;
    }
  }
}

std::vector<Option> OptionsFor(const DeviceKind& kind,
                               const std::vector<Builds>& names,
                               const gpu::Tables& tables) {
  std::vector<Option> options = {{kind.target.processor(), 0}};
  for (const auto& rule : tables.SubstitutionsFor(kind.target.processor())) {
    if (rule.enabled) {
      options.push_back({rule.code, static_cast<int>(options.size())});
    }
  }
  for (const Builds& builds : names) AddStandings(kind, builds, options);
  return options;
}

bool NeedsOverridesPerNode(const Partial& partial) {
  std::set<Processor> effective;
  for (const Option* option : partial.options) {
    if (option != nullptr) effective.insert(option->effective);
  }
  return partial.score.overridden != 0 && effective.size() > 1;
}

// Of a name's builds that can be used and are `wanted`; -1 if there is none.
int BestBuild(const Builds& builds, const std::vector<Standing>& standings,
              bool per_node, absl::FunctionRef<bool(int)> wanted) {
  int best = -1;
  for (int i = 0; i < std::ssize(builds); ++i) {
    if (standings[i].service.devices > 0 && !standings[i].blocked &&
        (!per_node || builds[i].overrides_per_node()) &&
        (best < 0 || standings[i].service > standings[best].service) &&
        wanted(i)) {
      best = i;
    }
  }
  return best;
}

// The kinds that are in sight although no chosen build serves them.
int CountUnserved(const Partial& partial) {
  return std::ranges::count_if(partial.options, [&](const Option* option) {
    if (option == nullptr) return false;
    for (size_t name = 0; name < partial.chosen.size(); ++name) {
      const int build = partial.chosen[name];
      if (build >= 0 && option->standings[name][build].service.devices > 0) {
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
    partial.chosen[name] = BestBuild(names[name], partial.standings[name],
                                     per_node, [](int) { return true; });
  }
  int unserved = CountUnserved(partial);
  if (names.size() == 1) return unserved == 0;
  for (size_t name = 0; name < names.size() && unserved > 0; ++name) {
    const int first = partial.chosen[name];
    const int other = BestBuild(names[name], partial.standings[name], per_node,
                                [&](int build) {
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
    const Service& service = partial.standings[name][build].service;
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
                              const Option& option,
                              const std::vector<Builds>& names) {
  partial.options.push_back(&option);
  for (size_t name = 0; name < names.size(); ++name) {
    for (size_t i = 0; i < names[name].size(); ++i) {
      partial.standings[name][i].service += option.standings[name][i].service;
      partial.standings[name][i].blocked |= option.standings[name][i].blocked;
    }
  }
  Score& score = partial.score;
  score.devices += kind.count;
  score.discrete += kind.integrated ? 0 : kind.count;
  score.overridden -= option.preference == 0 ? 0 : kind.count;
  score.preference -= option.preference;
  score.newness += kind.target.processor().KfdVersion();
  if (!ChooseBuilds(names, partial)) return std::nullopt;
  ScoreBuilds(partial);
  return partial;
}

}  // namespace

Plan BestPlan(const std::vector<DeviceKind>& kinds,
              const std::vector<Builds>& names, const gpu::Tables& tables) {
  std::vector<Partial> partials(1);
  partials[0].chosen.assign(names.size(), -1);
  for (const Builds& builds : names) {
    partials[0].standings.emplace_back(builds.size());
  }
  std::vector<std::vector<Option>> options;
  options.reserve(kinds.size());
  for (const DeviceKind& kind : kinds) {
    options.push_back(OptionsFor(kind, names, tables));
    std::vector<Partial> longer;
    for (Partial& partial : partials) {
      for (const Option& option : options.back()) {
        if (auto extended = Extend(partial, kind, option, names)) {
          longer.push_back(*std::move(extended));
        }
      }
      partial.options.push_back(nullptr);
      longer.push_back(std::move(partial));
    }
    std::ranges::sort(longer, std::greater(), &Partial::score);
    longer.resize(std::min(longer.size(), kPlansKept));
    partials = std::move(longer);
  }

  Plan plan;
  for (const Option* option : partials[0].options) {
    plan.effective.emplace_back();
    if (option != nullptr) plan.effective.back() = option->effective;
  }
  for (size_t name = 0; name < names.size(); ++name) {
    const int chosen = partials[0].chosen[name];
    plan.chosen.push_back(chosen < 0 ? nullptr : &names[name][chosen]);
  }
  return plan;
}

}  // namespace gfxdepot::policy
