#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "agent/fix/doctor.h"
#include "agent/fix/per_system.h"
#include "agent/host/platform.h"
#include "agent/host/steering.h"
#include "base/text.h"
#include "gpu/programs.h"
#include "gpu/tables.h"
#include "gpu/target.h"

namespace gfxdepot::agent {
namespace {

class SteeringDoctor {
 public:
  SteeringDoctor(const Symptoms& symptoms, const Patient* program)
      : symptoms_(symptoms),
        program_(program),
        variables_(program ? program->variables : symptoms.variables),
        settings_(program ? program->settings : symptoms.settings),
        usable_(symptoms.host.usable_devices),
        visible_(VisibleDevices(usable_, variables_)) {}

  std::vector<v1::Finding> Run() && {
    for (const auto& [name, value] : variables_) {
      static const RE2 pattern(absl::StrCat(gpu::kOverride, R"((_\d+)?)"));
      if (RE2::FullMatch(name, pattern)) CheckOverride(name, value);
    }
    CheckOrder();
    return std::move(findings_);
  }

 private:
  // `command` is for the caller's shell, which a service does not start from.
  void Add(const char* reason, const std::string& message,
           const std::string& command) {
    std::string fix = command;
    if (program_ != nullptr && variables_ != symptoms_.variables) {
      const bool is_users_choice = absl::string_view(reason) == "HIDDEN_GPU";
      fix = is_users_choice
                ? absl::StrCat("# in the file that sets it: ", command)
                : FixCommand(program_->place);
    }
    findings_.push_back(MakeFinding(reason, message, fix));
  }

  // "NAME='value', set in FILE,".
  std::string Setting(const std::string& name) const {
    std::string text = name + "=" + ShellWord(variables_.at(name));
    if (!settings_.contains(name)) return text;
    const char* joint = ", set in ";
    for (const Path& file : settings_.at(name)) {
      absl::StrAppend(&text, std::exchange(joint, " and "), file.string());
    }
    return text + ",";
  }

  // Unless the user named the programs, the override may be for another.
  bool MayBeNeeded(const std::string& name, const gpu::Target& own) const {
    const auto suits = [&](const BackEnd& back_end) {
      return absl::c_none_of(
          policy::GapsOn(own, Judged(back_end), gpu::Tables::Builtin()),
          [&](const policy::Gap& gap) {
            return gpu::IsNeededOn(own.processor(), gap.library);
          });
    };
    return program_ == nullptr ||
           (!symptoms_.named && !program_->place.service) ||
           absl::c_any_of(symptoms_.programs, [&](const Patient& program) {
             return program.variables.contains(name) &&
                    (program.back_ends.empty() || !suits(program.best()));
           });
  }

  void CheckOverride(const std::string& name, const std::string& value) {
    const std::string unset = UnsetCommand({name});
    if (!kDriver.reads_override) {
      return Add("STALE_OVERRIDE",
                 Setting(name) +
                     " does nothing on Windows, but can make Ollama try a GPU "
                     "that it has no code for.",
                 unset);
    }
    const auto code = gpu::Processor::FromOverride(value);
    if (!code.ok()) {
      const auto meant = gpu::Processor::Parse(value);
      Add("MALFORMED_OVERRIDE",
          Setting(name) + " is not three numbers, so HIP finds no GPU at all.",
          meant.ok() && !meant->generic() && IsSafeEverywhere(name, *meant)
              ? "export " + name + "=" + meant->OverrideValue()
              : unset);
      return;
    }
    const std::vector<v1::Device> struck = StruckBy(name, visible_);
    if (name != gpu::kOverride && StruckBy(name, usable_).empty()) {
      Add("STALE_OVERRIDE",
          Setting(name) +
              " names no GPU: the number counts CPU nodes too, so "
              "the first GPU is usually _1.",
          unset);
    }
    bool changes = false;
    bool needed = false;
    for (const v1::Device& device : struck) {
      const auto own = gpu::Target::Parse(device.target());
      if (!own.ok() || own->processor() == *code) continue;
      const gpu::Substitution rule =
          gpu::Tables::Builtin().Judge(own->processor(), *code);
      if (rule.verdict > gpu::Substitution::Verdict::kOptIn) {
        Add("UNSAFE_OVERRIDE",
            absl::StrCat(Setting(name), " runs ", code->name(), " code on ",
                         NameOf(device), ", which is not safe: ", rule.reason,
                         "."),
            unset);
        return;
      }
      changes = true;
      needed = needed || MayBeNeeded(name, *own);
    }
    if (changes && !needed) {
      Add("STALE_OVERRIDE",
          Setting(name) +
              " is not needed: all the program's GPU code is there for the GPU "
              "itself.",
          unset);
    }
  }

  std::vector<v1::Device> StruckBy(const std::string& name,
                                   std::vector<v1::Device> devices) const {
    std::erase_if(devices, [&](const v1::Device& device) {
      return OverrideFor(device, variables_) != name;
    });
    return devices;
  }

  bool IsSafeEverywhere(const std::string& name,
                        const gpu::Processor& code) const {
    return std::ranges::all_of(
        StruckBy(name, visible_), [&](const v1::Device& device) {
          const auto own = gpu::Processor::Parse(device.processor());
          return own.ok() && (*own == code ||
                              gpu::Tables::Builtin().Judge(*own, code).enabled);
        });
  }

  void CheckOrder() {
    std::vector<int> cards;
    for (int index = 0; index < std::ssize(usable_); ++index) {
      if (!usable_[index].integrated()) cards.push_back(index);
    }
    const std::vector<std::string> filters = DeviceFilters(variables_);
    std::vector<std::string> in_the_way = filters;
    // It would take the other's place.
    if (variables_.contains("HIP_VISIBLE_DEVICES") &&
        variables_.contains("CUDA_VISIBLE_DEVICES")) {
      in_the_way.emplace_back("CUDA_VISIBLE_DEVICES");
    }
    const std::string unset = UnsetCommand(in_the_way);
    const bool sees_card =
        !std::ranges::all_of(visible_, &v1::Device::integrated);
    if (!usable_.empty() &&
        (visible_.empty() || (!cards.empty() && !sees_card))) {
      const std::string& filter = filters.back();
      const bool depends =
          variables_.at(filter).empty() && filter != "ROCR_VISIBLE_DEVICES";
      Add("HIDDEN_GPU",
          Setting(filter) + " hides " +
              NameOf(usable_[cards.empty() ? 0 : cards[0]]) +
              (depends ? " from HIP 5.6 and later." : "."),
          unset);
    } else if (sees_card && visible_.front().integrated()) {
      Add("INTEGRATED_FIRST",
          "The integrated " + NameOf(visible_.front()) +
              " is listed first, so programs take it and not " +
              NameOf(usable_[cards[0]]) + ".",
          (filters.empty() ? "" : unset + "; ") +
              ShellCommandFor(
                  {{kDriver.device_list, absl::StrJoin(cards, ",")}}));
    }
  }

  const Symptoms& symptoms_;
  const Patient* const program_;
  const Variables& variables_;
  const std::map<std::string, std::vector<Path>>& settings_;
  const std::vector<v1::Device>& usable_;
  const std::vector<v1::Device> visible_;
  std::vector<v1::Finding> findings_;
};

}  // namespace

std::vector<v1::Finding> SteeringFindings(const Symptoms& symptoms,
                                          const Patient* program) {
  if (program != nullptr && !program->back_ends.empty() &&
      program->best().os != symptoms.host.profile.os()) {
    return {};
  }
  return SteeringDoctor(symptoms, program).Run();
}

}  // namespace gfxdepot::agent
