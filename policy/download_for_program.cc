// A known program gets what it loads, if all of its GPU code then suits.

#include <algorithm>
#include <set>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "gpu/programs.h"
#include "policy/download_shortage.h"
#include "policy/download_way.h"
#include "policy/program.h"

namespace gfxdepot::policy {
namespace {

using gpu::Processor;
using gpu::ProgramRelease;
using gpu::Target;
using Outcome = Way::Outcome;

// Why it cannot be unpacked into the program's folder. Empty if it can.
std::string WhyNotInFolder(const v1::ArtifactSummary& artifact,
                           const v1::Profile& profile) {
  const HipVersion hip = HipVersion::Parse(HipVersionOf(profile));
  const auto linked = static_cast<int>(artifact.needs().hip_major());
  // A HIP that it brings along is left behind.
  if (linked != 0 && !hip.Matches({linked})) {
    return absl::StrCat("it is built for HIP ", linked, ", not ",
                        HipVersionOf(profile));
  }
  std::set<std::string> names;
  for (const v1::Library& library : artifact.libraries()) {
    if (library.in_kpack()) {
      return "it keeps its code in kpack archives, and works only as a whole";
    }
    if (!names.insert(library.name()).second) {
      return "it holds several builds of " + library.name();
    }
    if (library.binary_path().empty() && library.kernels_path().empty()) {
      return "it is loose code, and no library";
    }
  }
  return names.empty() ? "it is loose code, and no library" : "";
}

CodeFile FileWith(const std::string& name,
                  const std::vector<std::string>& targets) {
  CodeFile file = {name, {}};
  file.library.set_name(name);
  for (const std::string& target : targets) {
    file.library.add_targets()->set_id(target);
  }
  return file;
}

// Tries one version of a program with each build in its folder.
class Fitter {
 public:
  Fitter(const ProgramRelease& release, const v1::Profile& profile,
         const Builds& builds, const gpu::Tables& tables)
      : release_(release),
        profile_(profile),
        builds_(builds),
        tables_(tables) {}

  absl::StatusOr<Way> Fit() const {
    ASSIGN_OR_RETURN(const Trial best, BestTrial());
    const ProgramVerdict& verdict = best.verdict;
    Way way = {.release = release_, .hip_version = HipVersionOf(profile_)};
    if (verdict.works) {
      way.outcome = !best.with_engine       ? Outcome::kNeedsEngine
                    : best.build != nullptr ? Outcome::kWithZip
                                            : Outcome::kAsItIs;
    }
    for (int i = 0; i < profile_.devices_size(); ++i) {
      v1::DeviceFit& fit = *way.resolution.add_devices() = verdict.devices[i];
      fit.set_processor(gpu::ProcessorNameOf(profile_.devices(i).target()));
      // The shortages say it better.
      if (!IsServed(fit)) fit.clear_reason();
    }
    auto& environment = *way.resolution.mutable_environment();
    environment.insert(verdict.environment.begin(), verdict.environment.end());
    const std::string& setting = release_.integrated_setting;
    if (verdict.works && verdict.cards == 0 && !setting.empty()) {
      const size_t equals = setting.find('=');
      environment[setting.substr(0, equals)] = setting.substr(equals + 1);
    }
    if (best.build != nullptr) RETURN_IF_ERROR(AddToZip(*best.build, way));
    for (const Build& build : builds_) {
      if (way.Works() || best.build) RETURN_IF_ERROR(AddToZip(build, way));
    }
    RETURN_IF_ERROR(AddShortages(way));
    return way;
  }

 private:
  struct Trial {
    // Null for the libraries that come with the program.
    const Build* build;
    // Otherwise its engine is left out of account.
    bool with_engine;
    ProgramVerdict verdict;
  };

  // Greater is better. Between equals the program's own libraries stay.
  static auto MeritOf(const Trial& trial) {
    const ProgramVerdict& verdict = trial.verdict;
    return std::tuple(verdict.cards > 0, verdict.works, trial.with_engine,
                      verdict.cards,
                      -std::ranges::count(verdict.devices, v1::FIT_SUBSTITUTE,
                                          &v1::DeviceFit::fit));
  }

  absl::StatusOr<ProgramVerdict> Judge(std::vector<CodeFile> code,
                                       const v1::Profile& profile) const {
    const bool only_plain = std::ranges::any_of(
        gpu::KnownPrograms(), [&](const gpu::KnownProgram& program) {
          return program.name == release_.title &&
                 program.reads_only_plain_override;
        });
    const BackEnd back_end = {.os = profile_.os(),
                              .hip_version = HipVersionOf(profile_),
                              .reads_only_plain_override = only_plain,
                              .code = std::move(code)};
    return JudgeProgram({&back_end, 1}, profile, tables_);
  }

  CodeFile Engine() const {
    return FileWith(release_.engine, release_.engine_targets);
  }

  absl::StatusOr<Trial> Try(const Build* build, bool with_engine) const {
    std::vector<CodeFile> code;
    if (with_engine && !release_.engine.empty()) code.push_back(Engine());
    for (const std::string& need : release_.needs) {
      CodeFile& file = code.emplace_back(FileWith(need, release_.ships));
      if (build == nullptr) continue;
      for (const v1::Library& library : build->artifact().libraries()) {
        if (library.name() == need) file.library = library;
      }
    }
    // A GPU on which the build is blocked is made unknown, which hides it.
    v1::Profile profile = profile_;
    for (v1::Profile::Gpu& device : *profile.mutable_devices()) {
      const auto target = Target::Parse(device.target());
      if (build && target.ok() && build->BlockOn(target->processor())) {
        device.clear_target();
      }
    }
    ASSIGN_OR_RETURN(ProgramVerdict verdict, Judge(std::move(code), profile));
    return Trial{build, with_engine, std::move(verdict)};
  }

  absl::StatusOr<Trial> BestTrial() const {
    std::vector<const Build*> choices = {nullptr};
    for (const Build& build : builds_) {
      if (build.refusal().empty() &&
          std::ranges::any_of(release_.needs, [&](const std::string& need) {
            return LibraryIn(build, need) != nullptr;
          })) {
        choices.push_back(&build);
      }
    }
    std::vector<Trial> trials;
    for (const Build* build : choices) {
      for (const bool with_engine : {true, false}) {
        ASSIGN_OR_RETURN(Trial trial, Try(build, with_engine));
        trials.push_back(std::move(trial));
        // Without the engine it could do no better.
        if (release_.engine.empty() || trials.back().verdict.cards > 0) break;
      }
    }
    return *std::ranges::max_element(trials, {}, MeritOf);
  }

  // The code that the GPUs in use would run. Empty unless there is some for
  // all.
  absl::StatusOr<std::set<Processor>> CodeFor(const Build& build,
                                              const Build::Library& library,
                                              const Way& way) const {
    std::set<Processor> processors;
    for (int i = 0; i < profile_.devices_size(); ++i) {
      const v1::DeviceFit& fit = way.resolution.devices(i);
      if (!IsServed(fit)) continue;
      ASSIGN_OR_RETURN(const Target device,
                       Target::Parse(profile_.devices(i).target()));
      ASSIGN_OR_RETURN(const Processor effective,
                       Processor::Parse(fit.effective_processor()));
      const Build::Code* code = build.CodeFor(library, device, effective);
      if (code == nullptr || build.BlockOn(device.processor())) {
        return std::set<Processor>();
      }
      processors.insert(code->target.processor());
    }
    return processors;
  }

  // Adds those of its libraries that the program loads and the zip still lacks.
  absl::Status AddToZip(const Build& build, Way& way) const {
    std::set<std::string> taken;
    for (const v1::Choice& choice : way.resolution.choices()) {
      if (choice.name() == build.artifact().name()) return absl::OkStatus();
      for (const auto& library : choice.libraries()) {
        taken.insert(library.name());
      }
    }
    if (!build.refusal().empty()) return absl::OkStatus();
    v1::Choice choice;
    std::set<Processor> cut;
    for (const Build::Library& library : build.libraries()) {
      if (!release_.Loads(library.name) || taken.contains(library.name)) {
        continue;
      }
      ASSIGN_OR_RETURN(auto processors, CodeFor(build, library, way));
      if (!processors.empty()) choice.add_libraries()->set_name(library.name);
      cut.merge(processors);
    }
    if (cut.empty()) return absl::OkStatus();
    choice.set_name(build.artifact().name());
    choice.set_version(build.artifact().version());
    choice.set_artifact_id(build.artifact().id());
    for (const Processor& one : cut) choice.add_cut_processors(one.name());
    *way.resolution.add_choices() = std::move(choice);
    return absl::OkStatus();
  }

  absl::Status AddShortages(Way& way) const {
    for (const int i : MainDevices(profile_)) {
      const v1::DeviceFit& fit = way.resolution.devices(i);
      if (IsServed(fit) && way.Works()) continue;
      if (IsServed(fit)) {
        ASSIGN_OR_RETURN(const Target effective,
                         Target::Parse(fit.effective_processor()));
        if (!std::ranges::count(release_.engine_targets, effective.id())) {
          AddShortage(effective.processor(), release_.engine, "", profile_,
                      way);
        }
        continue;
      }
      v1::Profile alone = profile_;
      alone.clear_devices();
      *alone.add_devices() = profile_.devices(i);
      ASSIGN_OR_RETURN(const Target device,
                       Target::Parse(profile_.devices(i).target()));
      for (const std::string& need : release_.needs) {
        ASSIGN_OR_RETURN(const ProgramVerdict own,
                         Judge({FileWith(need, release_.ships)}, alone));
        const auto reason = WhyNoBuild(builds_, need, device, profile_.os());
        if (!own.works && reason) {
          AddShortage(device.processor(), need, *reason, profile_, way);
        }
      }
      if (release_.engine.empty()) continue;
      ASSIGN_OR_RETURN(const ProgramVerdict engine, Judge({Engine()}, alone));
      if (!engine.works) {
        AddShortage(device.processor(), release_.engine, "", profile_, way);
      }
    }
    return absl::OkStatus();
  }

  const ProgramRelease& release_;
  const v1::Profile& profile_;
  const Builds& builds_;
  const gpu::Tables& tables_;
};

}  // namespace

absl::StatusOr<Way> WayForProgram(const ProgramRelease& release,
                                  const v1::Profile& profile,
                                  const Shortlist& shortlist,
                                  const gpu::Tables& tables) {
  Shortlist narrowed = shortlist;
  for (Contender& build : narrowed) {
    const std::string reason = WhyNotInFolder(*build.artifact, profile);
    if (!reason.empty() && !build.Excluded()) {
      build.exclusions.push_back({reason});
    }
  }
  const Builds builds = BuildsOf(narrowed, profile, tables);
  return Fitter(release, profile, builds, tables).Fit();
}

}  // namespace gfxdepot::policy
