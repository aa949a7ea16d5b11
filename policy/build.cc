#include "policy/build.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/version.h"
#include "gpu/releases.h"

namespace gfxdepot::policy {
namespace {

using gpu::Processor;
using gpu::Target;
using Verdict = gpu::Substitution::Verdict;

bool Differ(const std::string& a, const std::string& b) {
  return !a.empty() && !b.empty() && a != b;
}

bool TooOld(const std::string& have, const std::string& need) {
  return !have.empty() && !need.empty() && Version(have) < Version(need);
}

std::string SystemRefusal(const v1::ArtifactSummary& artifact,
                          const v1::Profile& profile) {
  const v1::RuntimeNeeds& needs = artifact.needs();
  if (Differ(artifact.os(), profile.os())) {
    return absl::StrCat("it is built for ", artifact.os(), ", not ",
                        profile.os());
  }
  if (Differ(artifact.cpu(), profile.cpu())) {
    return absl::StrCat("it is built for ", artifact.cpu(), ", not ",
                        profile.cpu());
  }
  if (TooOld(profile.glibc(), needs.glibc())) {
    return absl::StrCat("it needs glibc ", needs.glibc(), ", and the host has ",
                        profile.glibc());
  }
  if (TooOld(profile.libstdcxx(), needs.libstdcxx())) {
    return absl::StrCat("it needs libstdc++ with GLIBCXX_", needs.libstdcxx(),
                        ", and the host has ", profile.libstdcxx());
  }
  return "";
}

std::string RuntimeObstacle(const Build::Code& code, const HipVersion& hip) {
  struct Need {
    bool applies;
    int major;
    int minor;
    absl::string_view what;
  };
  const uint32_t object = code.details->code_object_version();
  const uint32_t bundle = code.details->compressed_bundle_version();
  for (const Need& need :
       {Need{code.target.processor().generic(), 6, 4, "is generic"},
        Need{bundle >= 3, 6, 4, "is in compressed bundles of version 3"},
        Need{bundle > 0, 6, 2, "is in compressed bundles"},
        Need{object >= 6, 6, 2, "is code object v6"},
        Need{object == 5, 5, 3, "is code object v5"}}) {
    if (need.applies && !hip.AtLeast(need.major, need.minor)) {
      return absl::StrCat(need.what, ", which needs HIP ", need.major, ".",
                          need.minor, " or later");
    }
  }
  return "";
}

std::string GenericObstacle(const Processor& device, const HipVersion& hip) {
  const std::string first = gpu::FirstHipForGenericCode(device);
  const HipVersion needed = HipVersion::Parse(first);
  if (hip.AtLeast(needed.major.value_or(0), needed.minor.value_or(0))) {
    return "";
  }
  return absl::StrCat("is generic, which no HIP before ", first, " loads on ",
                      device.name());
}

// Of a runtime that was not examined, only the version is known. TheRock's
// builds could read kpack from 7.12 on, and always do from 7.13.
bool MayReadKpack(const v1::Profile& profile, const std::string& version) {
  for (const v1::Profile::HipTraits& traits : profile.hip_traits()) {
    if (traits.version() == version) return traits.reads_kpack();
  }
  return HipVersion::Parse(version).AtLeast(7, 12);
}

// "HIP 6", "HIP 6.2.4", "ROCm 10.0 (HIP 7.15)".
std::string RuntimeNameOf(const v1::RuntimeNeeds& needs) {
  if (needs.hip_major() != 0) return absl::StrCat("HIP ", needs.hip_major());
  const gpu::HipRelease hip = gpu::HipOfRocm(needs.rocm_version());
  if (hip.version == needs.rocm_version()) return "HIP " + hip.version;
  return absl::StrCat("ROCm ", needs.rocm_version(), " (HIP ", hip.version,
                      hip.or_later ? " or later)" : ")");
}

std::string OversizedKernels(const v1::TargetCode& code) {
  if (code.oversized_kernel_count() == 0) return "";
  const auto& names = code.oversized_kernel_names();
  return absl::StrCat(
      "; ", code.oversized_kernel_count(), " of its ", code.kernel_count(),
      " kernels cannot launch there", names.empty() ? "" : ", such as ",
      absl::StrJoin(names.begin(), names.begin() + std::min(names.size(), 3),
                    ", "));
}

// Lower is better. Where xnack is not known it is most likely off.
auto Preference(const Target& code) {
  return std::tuple(code.processor().spirv(), code.processor().generic(),
                    code.xnack(), code.sramecc() == gpu::Feature::kOff);
}

}  // namespace

HipVersion HipVersion::Parse(absl::string_view text) {
  const std::pair<absl::string_view, absl::string_view> parts =
      absl::StrSplit(text, absl::ByAnyChar(".-+~"));
  HipVersion version;
  int number = 0;
  if (!absl::SimpleAtoi(parts.first, &number)) return version;
  version.major = number;
  if (absl::SimpleAtoi(parts.second, &number)) version.minor = number;
  return version;
}

bool HipVersion::AtLeast(int wanted_major, int wanted_minor) const {
  return std::pair(major.value_or(wanted_major),
                   minor.value_or(wanted_minor)) >=
         std::pair(wanted_major, wanted_minor);
}

bool HipVersion::Matches(const HipVersion& other) const {
  return (!major || !other.major || major == other.major) &&
         (!minor || !other.minor || minor == other.minor);
}

bool ComesWithRocm(const HipVersion& hip, absl::string_view rocm_version) {
  // Its own number serves too, as people give either for the other.
  if (hip.Matches(HipVersion::Parse(rocm_version))) return true;
  const gpu::HipRelease release = gpu::HipOfRocm(rocm_version);
  const HipVersion own = HipVersion::Parse(release.version);
  return release.or_later
             ? hip.AtLeast(own.major.value_or(0), own.minor.value_or(0))
             : hip.Matches(own);
}

Build::Build(const Contender& contender, const v1::Profile& profile,
             const gpu::Tables& tables, TargetCache& cache)
    : contender_(&contender),
      tables_(&tables),
      windows_(profile.os() == "windows" || artifact().os() == "windows"),
      refusal_(SystemRefusal(artifact(), profile)) {
  if (refusal_.empty()) refusal_ = ChooseRuntime(profile);
  if (const Exclusion* out = contender.Excluded(); out && refusal_.empty()) {
    refusal_ = out->reason.empty() ? "no reason was given" : out->reason;
  }
  const auto add = [&](Library library, const auto& targets) {
    for (const v1::TargetCode& code : targets) {
      const auto [entry, added] = cache.try_emplace(code.id());
      if (added) {
        if (auto target = Target::Parse(code.id()); target.ok()) {
          entry->second = *std::move(target);
        }
      }
      if (entry->second) library.codes.push_back({*entry->second, &code});
    }
    if (!library.codes.empty()) libraries_.push_back(std::move(library));
  };
  for (const v1::Library& library : artifact().libraries()) {
    add({library.name(), !library.kernels_path().empty()}, library.targets());
  }
  if (artifact().libraries().empty()) {
    add({artifact().name()}, artifact().targets());
  }
}

// Sets the HIP that would load it, or says why the host has none.
std::string Build::ChooseRuntime(const v1::Profile& profile) {
  const v1::RuntimeNeeds& needs = artifact().needs();
  if (!needs.bundled_hip_path().empty()) {
    const std::pair<absl::string_view, absl::string_view> name =
        absl::StrSplit(needs.bundled_hip_path(), "libamdhip64.so.");
    hip_ = HipVersion::Parse(name.second);
    // Only validation can tell whether it reads kpack archives.
    return "";
  }
  // Kernels alone suit only the release that they were built with.
  const auto suits = [&](const HipVersion& hip) {
    return needs.hip_major() != 0
               ? hip.Matches({static_cast<int>(needs.hip_major())})
               : ComesWithRocm(hip, needs.rocm_version());
  };
  std::optional<Version> newest;
  for (const std::string& installed : profile.hip_versions()) {
    if (suits(HipVersion::Parse(installed)) &&
        (!newest || *newest < Version(installed))) {
      newest.emplace(installed);
    }
  }
  if (!newest.has_value()) {
    if (profile.hip_versions().empty()) return "";
    return absl::StrCat("it is built for ", RuntimeNameOf(needs),
                        ", and the host has ",
                        absl::StrJoin(profile.hip_versions(), " and "));
  }
  hip_ = HipVersion::Parse(newest->text());
  const bool in_kpack =
      std::ranges::any_of(artifact().libraries(), &v1::Library::in_kpack);
  if (!in_kpack || MayReadKpack(profile, newest->text())) return "";
  return absl::StrCat(
      "its device code is in kpack archives, which the host's HIP ",
      newest->text(),
      " cannot read. Get the HIP of ROCm 7.13 or later, or a "
      "build with its code in the library");
}

std::string Build::SubstitutionObstacle(const Code& code,
                                        const Processor& device) const {
  const gpu::Substitution rule =
      tables_->Judge(device, code.target.processor());
  const gpu::ProcessorInfo* info = tables_->Find(device);
  const bool small = info != nullptr && info->registers == 1024;
  const std::string oversized = small ? OversizedKernels(*code.details) : "";
  const std::string on = absl::StrCat(" on ", device.name(), ": ", rule.reason);
  if (rule.verdict == Verdict::kNever) return "cannot run" + on;
  if (rule.verdict == Verdict::kUnsafe ||
      (rule.verdict == Verdict::kRegisters && !oversized.empty())) {
    return "is unsafe" + on + oversized;
  }
  if (windows_) {
    return "would need HSA_OVERRIDE_GFX_VERSION, which does nothing on Windows";
  }
  if (rule.verdict == Verdict::kRegisters &&
      code.details->kernel_count() == 0) {
    return "is unsafe" + on + "; its kernels' metadata could not be read";
  }
  if (rule.enabled) return "";
  return absl::StrCat(
      "needs an admin's opt-in", on,
      rule.verdict == Verdict::kRegisters ? "; all its kernels fit" : "");
}

// Ends the sentence "its gfx1030 code ...". Empty if the device can run it.
std::string Build::Obstacle(const Library& library, const Code& code,
                            const Target& device) const {
  const Processor& processor = code.target.processor();
  if (!processor.generic() && processor != device.processor()) {
    std::string obstacle = SubstitutionObstacle(code, device.processor());
    if (!obstacle.empty()) return obstacle;
  }
  if (!device.FeaturesAgree(code.target)) {
    return absl::StrCat("does not load on ", device.id());
  }
  if (processor.generic() && library.has_tensile_pack) {
    return "is generic, and Tensile looks only for a device's own processor";
  }
  std::string obstacle = RuntimeObstacle(code, hip_);
  if (obstacle.empty() && processor.generic() && !processor.spirv()) {
    return GenericObstacle(device.processor(), hip_);
  }
  return obstacle;
}

const Build::Code* Build::CodeFor(const Library& library, const Target& device,
                                  const Processor& effective) const {
  if (windows_ && effective != device.processor()) return nullptr;
  const Target seen(effective, device.sramecc(), device.xnack());
  const Code* best = nullptr;
  for (const Code& code : library.codes) {
    const Processor& processor = code.target.processor();
    if ((processor.generic() || processor == effective) &&
        tables_->Loads(seen, code.target) &&
        Obstacle(library, code, device).empty() &&
        (!best || Preference(code.target) < Preference(best->target))) {
      best = &code;
    }
  }
  return best;
}

std::string Build::WhyNoCode(absl::Span<const Library> libraries,
                             const Target& device) const {
  const Processor& own = device.processor();
  if (!refusal_.empty()) return refusal_;
  if (const Exclusion* block = BlockOn(own)) {
    return absl::StrCat("it is blocked on ", own.name(), ": ", block->reason);
  }
  // The code that comes closest: its own, generic, then by the rules' order.
  const std::vector<gpu::Substitution>& rules = tables_->SubstitutionsFor(own);
  std::map<std::pair<size_t, Target>, std::string> obstacles;
  std::set<Processor> held;
  for (const Library& library : libraries) {
    for (const Code& code : library.codes) {
      const Processor& processor = code.target.processor();
      held.insert(processor);
      const auto rule =
          std::ranges::find(rules, processor, &gpu::Substitution::code);
      const bool loads = tables_->Loads(Target(own), Target(processor));
      if (!loads && rule == rules.end()) continue;
      const std::string obstacle = Obstacle(library, code, device);
      if (obstacle.empty()) return "";
      // Of two libraries, the one with kernels that cannot launch says more.
      std::string& kept =
          obstacles[{loads ? 0 : 1 + (rule - rules.begin()), code.target}];
      if (obstacle.size() > kept.size()) kept = obstacle;
    }
  }
  const std::string lack = absl::StrCat("it has no code for ", own.name());
  if (obstacles.empty()) {
    return absl::StrCat(
        lack, held.empty() ? "" : ", only for ",
        absl::StrJoin(held, ", ", [](std::string* out, const Processor& one) {
          out->append(one.name());
        }));
  }
  const auto& [closest, obstacle] = *obstacles.begin();
  return absl::StrCat(closest.first == 0 ? "" : lack + ", and ", "its ",
                      closest.second.id(), " code ", obstacle);
}

}  // namespace gfxdepot::policy
