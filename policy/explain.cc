#include <algorithm>
#include <functional>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/version.h"
#include "policy/assignment.h"

namespace gfxdepot::policy {
namespace {

using gpu::Processor;
using LibrarySpan = absl::Span<const Build::Library>;

class Explainer {
 public:
  Explainer(const HostGpus& host, const Assignment& plan,
            const gpu::Tables& tables)
      : host_(host), plan_(plan), tables_(tables) {}

  v1::Choice Explain(const std::string& name, const Builds& builds,
                     const Build* chosen) const {
    v1::Choice choice;
    choice.set_name(name);
    for (const Build& build : builds) {
      if (&build == chosen) continue;
      v1::Refusal& refusal = *choice.add_refusals();
      refusal.set_artifact_id(build.artifact().id());
      refusal.set_version(build.artifact().version());
      refusal.set_reason(WhyNotChosen(build, chosen));
    }
    if (chosen == nullptr) {
      *choice.mutable_devices() =
          PerDevice([&](size_t kind) { return NoFit(name, builds, kind); });
      return choice;
    }
    choice.set_artifact_id(chosen->artifact().id());
    choice.set_version(chosen->artifact().version());
    *choice.mutable_devices() = Fits(*chosen, chosen->libraries());
    std::set<Processor> cut;
    for (const Build::Library& library : chosen->libraries()) {
      v1::LibraryFit& fit = *choice.add_libraries();
      fit.set_name(library.name);
      *fit.mutable_devices() = Fits(*chosen, {&library, 1});
      for (size_t kind = 0; kind < host_.kinds.size(); ++kind) {
        if (const Build::Code* code = CodeIn(*chosen, {&library, 1}, kind)) {
          cut.insert(code->target.processor());
        }
      }
    }
    for (const Processor& one : cut) choice.add_cut_processors(one.name());
    return choice;
  }

 private:
  using DeviceFits = google::protobuf::RepeatedPtrField<v1::DeviceFit>;

  DeviceFits PerDevice(const std::function<v1::DeviceFit(size_t)>& fit) const {
    std::vector<v1::DeviceFit> by_kind;
    by_kind.reserve(host_.kinds.size());
    for (size_t kind = 0; kind < host_.kinds.size(); ++kind) {
      by_kind.push_back(fit(kind));
    }
    DeviceFits fits;
    for (const std::optional<size_t>& kind : host_.kind_of) {
      v1::DeviceFit& device = *fits.Add();
      device.set_fit(v1::FIT_NONE);
      device.set_reason("its processor is not known");
      if (kind.has_value()) device = by_kind[*kind];
    }
    return fits;
  }

  v1::DeviceFit Blank(size_t kind, const std::string& reason) const {
    v1::DeviceFit fit;
    fit.set_processor(host_.kinds[kind].target.processor().name());
    fit.set_fit(v1::FIT_NONE);
    fit.set_reason(reason);
    if (plan_.effective[kind].has_value()) {
      fit.set_effective_processor(plan_.effective[kind]->name());
    }
    return fit;
  }

  // The code that a kind runs under the plan; its own before generic code.
  const Build::Code* CodeIn(const Build& build, LibrarySpan libraries,
                            size_t kind) const {
    const gpu::Target& device = host_.kinds[kind].target;
    if (!plan_.effective[kind] || build.BlockOn(device.processor())) return {};
    const Build::Code* best = nullptr;
    for (const Build::Library& library : libraries) {
      const Build::Code* code =
          build.CodeFor(library, device, *plan_.effective[kind]);
      if (code != nullptr && !code->target.processor().generic()) return code;
      if (best == nullptr) best = code;
    }
    return best;
  }

  std::string WhyNoCode(const Build& build, LibrarySpan libraries,
                        size_t kind) const {
    const gpu::Target& device = host_.kinds[kind].target;
    const std::string& own = device.processor().name();
    std::string reason = build.WhyNoCode(libraries, device);
    if (!reason.empty()) return reason;
    if (plan_.effective[kind] == device.processor()) {
      return absl::StrCat("it has only a substitute for ", own,
                          ", which runs its own code in the other libraries");
    }
    if (plan_.effective[kind].has_value()) {
      return absl::StrCat(own, " runs as ", plan_.effective[kind]->name(),
                          " for the other libraries, and it has no such code");
    }
    if (host_.kinds[kind].integrated &&
        std::ranges::none_of(libraries, [&](const Build::Library& library) {
          return build.CodeFor(library, device, device.processor());
        })) {
      return absl::StrCat(own,
                          " is hidden, since it is integrated and would need "
                          "an override beside another GPU");
    }
    return absl::StrCat(
        own, " is hidden, since ",
        build.overrides_per_node() || plan_.chosen.size() > 1
            ? "the libraries cannot serve it together with the other GPUs"
            : "before ROCm 6.3 one override applies to every GPU");
  }

  DeviceFits Fits(const Build& build, LibrarySpan libraries) const {
    return PerDevice([&](size_t kind) {
      const Build::Code* code = CodeIn(build, libraries, kind);
      if (code == nullptr) {
        return Blank(kind, WhyNoCode(build, libraries, kind));
      }
      const Processor& own = host_.kinds[kind].target.processor();
      const Processor& built = code->target.processor();
      v1::DeviceFit fit = Blank(kind, "");
      fit.set_code_target(code->target.id());
      fit.set_fit(built.generic() ? v1::FIT_GENERIC : v1::FIT_NATIVE);
      if (!built.generic() && built != own) {
        fit.set_fit(v1::FIT_SUBSTITUTE);
        fit.set_reason(tables_.Judge(own, built).reason);
      }
      return fit;
    });
  }

  // Gives the reason of the newest build that the host could load at all.
  v1::DeviceFit NoFit(const std::string& name, const Builds& builds,
                      size_t kind) const {
    if (builds.empty()) {
      return Blank(kind, absl::StrCat("nothing is published under ", name));
    }
    const Build& closest = *std::ranges::max_element(
        builds, {}, [](const Build& build) { return build.refusal().empty(); });
    return Blank(kind, WhyNoCode(closest, closest.libraries(), kind));
  }

  // Why `build` gives a kind less than `chosen` does. Empty if it does not.
  std::string Shortfall(const Build& build, const Build* chosen,
                        size_t kind) const {
    const auto code_of = [&](const Build& one, LibrarySpan libraries) {
      return CodeIn(one, libraries, kind);
    };
    const Build::Code* theirs =
        chosen == nullptr ? nullptr : code_of(*chosen, chosen->libraries());
    if (chosen != nullptr && theirs == nullptr) return "";
    const Build::Code* ours = code_of(build, build.libraries());
    const gpu::Target& device = host_.kinds[kind].target;
    if (ours == nullptr) {
      if (theirs != nullptr && plan_.effective[kind] == device.processor() &&
          build.WhyNoCode(build.libraries(), device).empty()) {
        return absl::StrCat("it has only a substitute for ", device.id());
      }
      return WhyNoCode(build, build.libraries(), kind);
    }
    if (theirs == nullptr) return "";
    if (ours->target.processor().generic() &&
        !theirs->target.processor().generic()) {
      return absl::StrCat("it has only generic code for ", device.id());
    }
    for (const Build::Library& library : build.libraries()) {
      const auto rival = std::ranges::find(chosen->libraries(), library.name,
                                           &Build::Library::name);
      if (rival != chosen->libraries().end() &&
          code_of(*chosen, {&*rival, 1}) && !code_of(build, {&library, 1})) {
        return absl::StrCat(library.name, ": ",
                            WhyNoCode(build, {&library, 1}, kind));
      }
    }
    return "";
  }

  std::string WhyNotChosen(const Build& build, const Build* chosen) const {
    if (!build.refusal().empty()) return build.refusal();
    if (host_.kinds.empty()) return "there is no known GPU to run it on";
    // The first few kinds say enough, and a host may have dozens.
    std::vector<std::string> reasons;
    for (size_t kind = 0; kind < host_.kinds.size() && reasons.size() < 3;
         ++kind) {
      std::string reason = Shortfall(build, chosen, kind);
      if (!reason.empty()) reasons.push_back(std::move(reason));
    }
    if (!reasons.empty()) return absl::StrJoin(reasons, "; ");
    // Builds lie newest first, so only the environment can have ruled it out.
    if (chosen == nullptr || &build < chosen) {
      return "its HIP is older than 6.3, so it cannot override each GPU apart";
    }
    return Version(build.artifact().version()) ==
                   Version(chosen->artifact().version())
               ? "the same version was published again later"
               : absl::StrCat(chosen->artifact().version(), " is newer");
  }

  const HostGpus& host_;
  const Assignment& plan_;
  const gpu::Tables& tables_;
};

}  // namespace

v1::Choice ExplainChoice(const std::string& name, const Builds& builds,
                         const Build* chosen, const HostGpus& host,
                         const Assignment& plan, const gpu::Tables& tables) {
  return Explainer(host, plan, tables).Explain(name, builds, chosen);
}

}  // namespace gfxdepot::policy
