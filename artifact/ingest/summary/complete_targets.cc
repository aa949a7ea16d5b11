#include "artifact/ingest/summary/complete_targets.h"

#include <algorithm>
#include <optional>

#include "artifact/limits.h"

namespace gfxdepot::artifact {
namespace {

using gpu::Feature;
using gpu::Target;

v1::TargetCode Describe(const Code& code) {
  v1::TargetCode details;
  details.set_code_object_version(code.entry->code_object_version());
  details.set_compressed_bundle_version(code.compressed_version);
  details.set_kernel_count(code.entry->kernel_count());
  details.set_oversized_kernel_count(code.entry->oversized_kernel_count());
  *details.mutable_oversized_kernel_names() =
      code.entry->oversized_kernel_names();
  return details;
}

std::optional<v1::TargetCode> Gather(
    const Target& target, absl::Span<const Requirement* const> requirements,
    const Generics& generics) {
  v1::TargetCode total;
  total.set_id(target.id());
  for (const Requirement* requirement : requirements) {
    const Code* code = requirement->For(target, generics);
    if (code == nullptr || !code->entry->fault().empty()) return std::nullopt;
    Accumulate(Describe(*code), total);
  }
  return total;
}

}  // namespace

std::vector<v1::TargetCode> CompleteTargets(
    const Target& scope, absl::Span<const Requirement* const> requirements,
    const Generics& generics) {
  std::vector<Target> found;
  std::vector<v1::TargetCode> complete;
  // In this order a target comes after all that are wider.
  for (const Feature sramecc : {Feature::kAny, Feature::kOff, Feature::kOn}) {
    for (const Feature xnack : {Feature::kAny, Feature::kOff, Feature::kOn}) {
      const Target target(scope.processor(), sramecc, xnack);
      const auto covers = [&](const Target& one) {
        return Includes(one, target);
      };
      if (!covers(scope) || std::ranges::any_of(found, covers)) continue;
      if (auto code = Gather(target, requirements, generics)) {
        found.push_back(target);
        complete.push_back(*std::move(code));
      }
    }
  }
  return complete;
}

void Accumulate(const v1::TargetCode& part, v1::TargetCode& total) {
  total.set_code_object_version(
      std::max(total.code_object_version(), part.code_object_version()));
  total.set_compressed_bundle_version(std::max(
      total.compressed_bundle_version(), part.compressed_bundle_version()));
  total.set_size(total.size() + part.size());
  total.set_kernel_count(total.kernel_count() + part.kernel_count());
  total.set_oversized_kernel_count(total.oversized_kernel_count() +
                                   part.oversized_kernel_count());
  const auto& names = total.oversized_kernel_names();
  for (const std::string& name : part.oversized_kernel_names()) {
    if (names.size() < kMaxKernelNames && !std::ranges::count(names, name)) {
      total.add_oversized_kernel_names(name);
    }
  }
}

}  // namespace gfxdepot::artifact
