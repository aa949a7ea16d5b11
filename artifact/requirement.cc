#include "artifact/requirement.h"

#include <optional>
#include <tuple>

#include "artifact/formats/names.h"

namespace gfxdepot::artifact {

using gpu::Feature;
using gpu::Target;

Generics GenericsOf(const v1::ManifestData& data) {
  Generics generics;
  for (const v1::GenericMember& member : data.generic_members()) {
    const auto processor = ParseTarget(member.processor());
    const auto generic = ParseTarget(member.generic());
    if (processor && generic && generic->processor().generic() &&
        generic->processor().generation() ==
            processor->processor().generation()) {
      generics.emplace(processor->processor(), generic->processor());
    }
  }
  return generics;
}

bool Includes(const Target& wide, const Target& narrow) {
  return (wide.sramecc() == Feature::kAny ||
          wide.sramecc() == narrow.sramecc()) &&
         (wide.xnack() == Feature::kAny || wide.xnack() == narrow.xnack());
}

bool Serves(const Target& code, const Target& target,
            const Generics& generics) {
  if (!Includes(code, target)) return false;
  const gpu::Processor& processor = code.processor();
  if (processor == target.processor() || processor.spirv()) return true;
  const auto generic = generics.find(target.processor());
  return generic != generics.end() && generic->second == processor;
}

void Requirement::Add(const v1::CodeUnit& unit) {
  for (const v1::CodeEntry& entry : unit.entries()) {
    if (const std::optional<Target> target = ParseTarget(entry.target())) {
      codes.push_back({*target, &entry, unit.compressed_version()});
    }
  }
}

const Code* Requirement::For(const Target& target,
                             const Generics& generics) const {
  const auto rank = [&](const Code* code) {
    const gpu::Processor& processor = code->target.processor();
    return std::tuple(processor != target.processor(), processor.spirv());
  };
  const Code* best = nullptr;
  for (const Code& code : codes) {
    if (Serves(code.target, target, generics) &&
        (best == nullptr || rank(&code) < rank(best))) {
      best = &code;
    }
  }
  return best;
}

}  // namespace gfxdepot::artifact
