#include "policy/program.h"

#include <algorithm>
#include <deque>
#include <memory>
#include <set>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "gpu/programs.h"
#include "policy/build.h"
#include "policy/environment.h"
#include "policy/resolve.h"

namespace gfxdepot::policy {
namespace {

using gpu::Processor;
using gpu::Target;

// The system that the back end brings, or lives in, and no GPU.
v1::Profile SystemOf(const BackEnd& back_end) {
  v1::Profile profile;
  profile.set_os(back_end.os);
  if (back_end.hip_version.empty()) return profile;
  profile.add_hip_versions(back_end.hip_version);
  if (back_end.reads_kpack.has_value()) {
    v1::Profile::HipTraits& traits = *profile.add_hip_traits();
    traits.set_version(back_end.hip_version);
    traits.set_reads_kpack(*back_end.reads_kpack);
  }
  return profile;
}

Contender Alone(const v1::Library& library) {
  const auto artifact = std::make_shared<v1::ArtifactSummary>();
  artifact->set_id(library.name());
  artifact->set_name(library.name());
  *artifact->add_libraries() = library;
  return {artifact};
}

// Puts each file of a back end to the rules that choose among builds.
class CodeOfBackEnd {
 public:
  CodeOfBackEnd(const BackEnd& back_end, const gpu::Tables& tables)
      : files_(back_end.code), tables_(tables) {
    const v1::Profile system = SystemOf(back_end);
    TargetCache cache;
    for (const CodeFile& file : files_) {
      builds_.emplace_back(contenders_.emplace_back(Alone(file.library)),
                           system, tables, cache);
    }
  }

  std::vector<Gap> Gaps(const Target& device,
                        const Processor& effective) const {
    std::vector<Gap> gaps;
    for (size_t i = 0; i < files_.size(); ++i) {
      if (CodeIn(i, device, effective) != nullptr) continue;
      const std::string& name = files_[i].library.name();
      std::string reason = builds_[i].WhyNoCode(builds_[i].libraries(), device);
      if (reason.empty()) reason = "it has no code for " + effective.name();
      gaps.push_back({files_[i].path, name, reason,
                      !files_[i].expendable && gpu::IsNeededOn(effective, name)});
    }
    return gaps;
  }

  // Of the guise that comes nearest to working, its own if none is nearer.
  std::vector<Gap> FewestGaps(const Target& device) const {
    std::vector<Gap> fewest = Gaps(device, device.processor());
    for (const Processor& effective : GuisesOf(device)) {
      std::vector<Gap> gaps = Gaps(device, effective);
      if (CountFatal(gaps) < CountFatal(fewest)) fewest = std::move(gaps);
    }
    return fewest;
  }

  // Adds a target for each guise under which all needed code suits the device.
  void AddGuises(const Target& device, v1::Library& whole) const {
    for (const Processor& effective : SoundGuisesOf(device)) {
      v1::TargetCode& target = *whole.add_targets();
      target.set_id(Target(effective, device.sramecc(), device.xnack()).id());
      // Another GPU may borrow it, if its smaller register file allows.
      target.set_kernel_count(1);
      for (size_t i = 0; i < files_.size(); ++i) {
        const Build::Code* code = CodeIn(i, device, effective);
        if (code == nullptr || code->target.processor().generic()) continue;
        if (code->details->kernel_count() == 0 ||
            code->details->oversized_kernel_count() > 0) {
          target.set_kernel_count(0);
        }
      }
    }
  }

  static int CountFatal(const std::vector<Gap>& gaps) {
    return std::ranges::count_if(gaps, &Gap::fatal);
  }

 private:
  std::vector<Processor> GuisesOf(const Target& device) const {
    std::vector<Processor> guises = {device.processor()};
    for (const auto& rule : tables_.SubstitutionsFor(device.processor())) {
      if (rule.enabled) guises.push_back(rule.code);
    }
    return guises;
  }

  // Those that suit the expendable files too, if there are any such.
  std::vector<Processor> SoundGuisesOf(const Target& device) const {
    std::vector<Processor> sound;
    std::vector<Processor> whole;
    for (const Processor& effective : GuisesOf(device)) {
      const std::vector<Gap> gaps = Gaps(device, effective);
      if (CountFatal(gaps) > 0) continue;
      sound.push_back(effective);
      if (std::ranges::none_of(gaps, [&](const Gap& gap) {
            return gpu::IsNeededOn(effective, gap.library);
          })) {
        whole.push_back(effective);
      }
    }
    return whole.empty() ? sound : whole;
  }

  const Build::Code* CodeIn(size_t file, const Target& device,
                            const Processor& effective) const {
    const Build& build = builds_[file];
    if (!build.refusal().empty() || build.libraries().empty()) return nullptr;
    return build.CodeFor(build.libraries()[0], device, effective);
  }

  const std::vector<CodeFile>& files_;
  const gpu::Tables& tables_;
  // Builds point into it.
  std::deque<Contender> contenders_;
  std::vector<Build> builds_;
};

// A fix outlives one job's share of a node, so it holds for the likes of the
// visible GPUs too. The others are made unknown, which hides them.
v1::Profile WithinSight(v1::Profile profile, const std::vector<int>& visible) {
  const v1::Profile all = profile;
  for (v1::Profile::Gpu& device : *profile.mutable_devices()) {
    if (std::ranges::none_of(visible, [&](int index) {
          return all.devices(index).target() == device.target();
        })) {
      device.clear_target();
    }
  }
  return profile;
}

// Programs take the first GPU that they see.
void HideIntegratedBeforeCards(const v1::Profile& profile,
                               std::vector<v1::DeviceFit>& fits) {
  int card = 0;
  while (card < std::ssize(fits) && (fits[card].code_target().empty() ||
                                     profile.devices(card).integrated())) {
    ++card;
  }
  for (int i = 0; i < card && card < std::ssize(fits); ++i) {
    if (fits[i].code_target().empty()) continue;
    fits[i].clear_code_target();
    fits[i].clear_effective_processor();
    fits[i].set_fit(v1::FIT_NONE);
    fits[i].set_reason("it is hidden, or programs would take it for the card");
  }
}

absl::StatusOr<ProgramVerdict> JudgeBackEnd(const BackEnd& back_end,
                                            const v1::Profile& host,
                                            const v1::Profile& in_sight,
                                            const gpu::Tables& tables) {
  const CodeOfBackEnd code(back_end, tables);
  v1::Library whole;
  whole.set_name("the program");
  std::vector<std::optional<Target>> targets;
  for (const v1::Profile::Gpu& device : in_sight.devices()) {
    std::optional<Target>& target = targets.emplace_back();
    if (device.target().empty()) continue;
    ASSIGN_OR_RETURN(target, Target::Parse(device.target()));
    code.AddGuises(*target, whole);
  }
  v1::Profile profile = SystemOf(back_end);
  *profile.mutable_devices() = in_sight.devices();
  ASSIGN_OR_RETURN(const v1::Resolution resolution,
                   Resolve(profile, {Alone(whole)}, {}, tables));

  ProgramVerdict verdict;
  verdict.devices = {resolution.devices().begin(), resolution.devices().end()};
  HideIntegratedBeforeCards(profile, verdict.devices);
  Guises effective;
  for (int i = 0; i < profile.devices_size(); ++i) {
    v1::DeviceFit& fit = verdict.devices[i];
    std::vector<Gap>& gaps = verdict.gaps.emplace_back();
    std::optional<Processor>& guise = effective.emplace_back();
    if (!targets[i]) {
      fit.set_processor(gpu::ProcessorNameOf(host.devices(i).target()));
      if (!fit.processor().empty()) fit.set_reason("it is kept out of sight");
    } else if (!fit.code_target().empty()) {
      ASSIGN_OR_RETURN(guise, Processor::Parse(fit.effective_processor()));
      gaps = code.Gaps(*targets[i], *guise);
      ++(profile.devices(i).integrated() ? verdict.integrated : verdict.cards);
    } else {
      gaps = code.FewestGaps(*targets[i]);
      std::erase_if(gaps, std::not_fn(&Gap::fatal));
      if (gaps.empty()) continue;
      fit.set_reason(absl::StrCat(gaps[0].path, ": ", gaps[0].reason));
    }
  }
  *profile.mutable_devices() = host.devices();
  verdict.environment = EnvironmentFor(
      profile, effective,
      {.per_node = HipVersion::Parse(back_end.hip_version).AtLeast(6, 3),
       .plain_too = back_end.reads_only_plain_override});
  verdict.works =
      back_end.unmet.empty() && verdict.cards + verdict.integrated > 0;
  return verdict;
}

// Greater is better.
auto MeritOf(const ProgramVerdict& verdict) {
  int gaps = 0;
  for (const std::vector<Gap>& of_one : verdict.gaps) {
    gaps += CodeOfBackEnd::CountFatal(of_one);
  }
  return std::tuple(verdict.works, verdict.cards, verdict.integrated, -gaps,
                    -std::ranges::count(verdict.devices, v1::FIT_SUBSTITUTE,
                                        &v1::DeviceFit::fit));
}

}  // namespace

std::vector<Gap> GapsOn(const Target& seen, const BackEnd& back_end,
                        const gpu::Tables& tables) {
  return CodeOfBackEnd(back_end, tables).Gaps(seen, seen.processor());
}

absl::StatusOr<ProgramVerdict> JudgeProgram(
    absl::Span<const BackEnd> back_ends, const v1::Profile& profile,
    const gpu::Tables& tables, const std::optional<std::vector<int>>& visible) {
  const v1::Profile in_sight =
      visible ? WithinSight(profile, *visible) : profile;
  ProgramVerdict best;
  for (size_t i = 0; i < back_ends.size(); ++i) {
    ASSIGN_OR_RETURN(ProgramVerdict verdict,
                     JudgeBackEnd(back_ends[i], profile, in_sight, tables));
    verdict.back_end = i;
    if (i == 0 || MeritOf(verdict) > MeritOf(best)) best = std::move(verdict);
  }
  return best;
}

std::vector<std::string> ShortfallsOf(const ProgramVerdict& verdict) {
  std::vector<std::string> lines;
  for (size_t i = 0; i < verdict.devices.size(); ++i) {
    const v1::DeviceFit& fit = verdict.devices[i];
    std::set<std::string> lacking;
    for (const Gap& gap : verdict.gaps[i]) lacking.insert(gap.library);
    std::string line;
    if (fit.code_target().empty()) {
      line = absl::StrCat("The program does not use ",
                          fit.processor().empty() ? "a GPU" : fit.processor(),
                          ": ", fit.reason(), ".");
    } else if (!lacking.empty()) {
      line = absl::StrCat("On ", fit.processor(), " the program does without ",
                          absl::StrJoin(lacking, " and "),
                          ", for want of code. Most work never calls ",
                          lacking.size() == 1 ? "it." : "them.");
    }
    if (!line.empty() && std::ranges::count(lines, line) == 0) {
      lines.push_back(std::move(line));
    }
  }
  return lines;
}

}  // namespace gfxdepot::policy
