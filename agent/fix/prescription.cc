#include "agent/fix/prescription.h"

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "agent/fix/hook.h"
#include "agent/fix/per_system.h"
#include "agent/host/platform.h"
#include "agent/host/steering.h"
#include "gpu/target.h"

namespace gfxdepot::agent {
namespace {

bool SeeAlike(const HostFacts& host, const Variables& a, const Variables& b) {
  return std::ranges::equal(VisibleDevices(host.usable_devices, a),
                            VisibleDevices(host.usable_devices, b), {},
                            &v1::Device::node, &v1::Device::node);
}

}  // namespace

int CountLackingCards(const Patient& program, const HostFacts& host) {
  int cards = 0;
  for (size_t i = 0; i < program.verdict.devices.size(); ++i) {
    cards += !host.usable_devices[i].integrated() &&
             program.verdict.devices[i].code_target().empty() &&
             !program.verdict.gaps[i].empty();
  }
  return cards;
}

bool VariablesSuffice(const Patient& program, const HostFacts& host) {
  return program.verdict.works &&
         (program.verdict.cards > 0 || CountLackingCards(program, host) == 0);
}

Variables NeededVariables(const Patient& program, const HostFacts& host,
                          Variables given, const Variables& inherited,
                          bool has_any) {
  Variables needed = std::move(given);
  needed.merge(AdmissionFor(program));
  for (const auto& [name, value] : program.paths) {
    std::string& ours = needed[name];
    ours = name == kLibraryPath && !ours.empty()
               ? absl::StrCat(ours, kPathSeparator, value)
               : value;
  }
  needed.insert(program.verdict.environment.begin(),
                program.verdict.environment.end());
  for (const auto& [name, value] : inherited) {
    if (kDriver.reads_override && name.starts_with(gpu::kOverride)) {
      needed.emplace(name, "");
    }
  }
  // A service has its unit's variables at each start. An override that the
  // caller's shell has is one that the next may lack.
  const auto is_there = [&](const auto& variable) {
    const auto& [name, value] = variable;
    return (IsSteering(name) && !name.starts_with(gpu::kOverride)) ||
           ((program.place.service || program.place.forced.contains(name)) &&
            !value.empty() && inherited.contains(name) &&
            inherited.at(name) == value);
  };
  const bool changes =
      !absl::c_all_of(needed, is_there) ||
      !SeeAlike(host, VariablesUnder(needed, inherited), inherited);
  return changes || has_any ? needed : Variables();
}

std::optional<v1::Finding> OverruledBy(const Patient& program,
                                       const Variables& needed,
                                       const Variables& inherited) {
  Variables after = VariablesUnder(needed, inherited);
  for (const auto& [name, value] : program.place.forced) {
    if (name == kLibraryPath || after[name] == value) continue;
    return MakeFinding(
        "OVERRULED",
        absl::StrCat(program.settings.at(name)[0].string(), " sets ", name, "=",
                     value,
                     " as it starts the program, and no fix can undo that."),
        absl::StrCat("# take it out of that file, and run: ",
                     FixCommand(program.place)));
  }
  return std::nullopt;
}

std::vector<std::string> OptInsFor(const Patient& program) {
  using Verdict = gpu::Substitution::Verdict;
  const gpu::Tables& tables = gpu::Tables::Builtin();
  const policy::BackEnd back_end = Judged(program.best());
  std::vector<std::string> lines;
  for (const v1::DeviceFit& fit : program.verdict.devices) {
    const auto own = gpu::Processor::Parse(fit.processor());
    if (!own.ok() || back_end.os == "windows") continue;
    for (const gpu::Substitution& rule : tables.SubstitutionsFor(*own)) {
      if ((rule.verdict != Verdict::kOptIn &&
           rule.verdict != Verdict::kRegisters) ||
          std::ranges::any_of(
              policy::GapsOn(gpu::Target(rule.code), back_end, tables),
              &policy::Gap::fatal)) {
        continue;
      }
      lines.push_back(absl::StrCat(
          "With `--allow-substitute ", own->name(), "=", rule.code.name(),
          "`, `fix` tries that code. It takes your consent: ", rule.reason,
          "."));
      break;
    }
  }
  return lines;
}

}  // namespace gfxdepot::agent
