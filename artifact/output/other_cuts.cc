#include "artifact/output/other_cuts.h"

#include <algorithm>
#include <optional>
#include <set>

#include "absl/strings/match.h"
#include "artifact/formats/names.h"
#include "artifact/formats/scan.h"
#include "artifact/output/tree.h"
#include "base/status.h"

namespace gfxdepot::artifact {
namespace {

using gpu::Processor;
using gpu::ProcessorSet;
using gpu::Target;

struct Held {
  ProcessorSet all;
  // A unit that no cut has touched says nothing of whom it was fetched for,
  // unless it is a plain bundle, which every cut would.
  ProcessorSet on_purpose;
};

bool ShowsPurpose(Bytes& file, const v1::CodeUnit& unit) {
  const auto is_left_out = [](const v1::CodeEntry& code) {
    return code.target().empty();
  };
  if (!unit.kpack_name().empty()) {
    return std::ranges::any_of(unit.entries(), is_left_out);
  }
  return unit.divisible() ||
         !FramesOfThinned(file, unit).value_or(std::vector<Range>()).empty();
}

// Of the binaries that are where the cut has a file or a link.
Held HeldByBinaries(const Cut& cut, const Path& folder) {
  std::set<Path> files;
  for (const CutEntry& entry : cut.entries) {
    if (entry.kind == CutEntry::Kind::kFolder ||
        RoleOf(entry.path) != Role::kNone) {
      continue;
    }
    const absl::StatusOr<Path> real = RealPath(folder / entry.path);
    if (real.ok()) files.insert(*real);
  }
  Held held;
  for (const Path& path : files) {
    const std::optional<File> file = File::OpenRegular(path);
    if (!file) continue;
    FileBytes bytes(*file, file->Size().value_or(0));
    const v1::FileFacts facts = ScanFile(path.string(), bytes, Depth::kHeaders)
                                    .value_or(v1::FileFacts());
    for (const v1::CodeUnit& unit : facts.units()) {
      const bool on_purpose = ShowsPurpose(bytes, unit);
      for (const v1::CodeEntry& code : unit.entries()) {
        const std::optional<Target> target = ParseTarget(code.target());
        if (!target || !code.fault().empty()) continue;
        held.all.insert(target->processor());
        if (on_purpose) held.on_purpose.insert(target->processor());
      }
    }
  }
  return held;
}

// Of the Tensile folders that the artifact shares.
ProcessorSet HeldByPacks(const Manifest& manifest, const Path& folder) {
  ProcessorSet held;
  for (const v1::Library& library : manifest.summary().libraries()) {
    if (library.kernels_path().empty()) continue;
    WalkFolder(folder / library.kernels_path(),
               [&](const std::string& inner, const FileInfo&) {
                 if (RoleOf(inner) == Role::kCode) {
                   for (const Target& target : TargetsInName(inner)) {
                     held.insert(target.processor());
                   }
                 }
                 return ParseTarget(inner).has_value();
               });
  }
  return held;
}

bool IsOfMode(const Damage& damage) {
  return absl::EndsWith(damage.what, "mode");
}

// Whether it would replace a file that every processor uses.
absl::StatusOr<bool> ReplacesSharedFile(Cut cut, const Path& folder) {
  std::erase_if(cut.entries, [&](const CutEntry& entry) {
    return !TargetsInName(entry.path).empty() || !Exists(folder / entry.path);
  });
  ASSIGN_OR_RETURN(const auto damage, VerifyTree(cut, folder));
  return !std::ranges::all_of(damage, IsOfMode);
}

// Whether the folder has this build's Tensile files for the processor.
absl::StatusOr<bool> HasOwnPack(const Manifest& manifest,
                                const Processor& processor,
                                const Path& folder) {
  Cut cut = Cut::For(manifest, {processor.name()});
  std::erase_if(cut.entries, [](const CutEntry& entry) {
    return RoleOf(entry.path) == Role::kNone ||
           TargetsInName(entry.path).empty();
  });
  ASSIGN_OR_RETURN(const auto damage, VerifyTree(cut, folder));
  return !cut.entries.empty() && std::ranges::all_of(damage, IsOfMode);
}

}  // namespace

absl::StatusOr<ProcessorSet> ProcessorsBrokenBy(const Manifest& manifest,
                                                const Cut& cut,
                                                const CutPurpose& purpose,
                                                const Path& folder) {
  const Held in_binaries = HeldByBinaries(cut, folder);
  ProcessorSet held = HeldByPacks(manifest, folder);
  held.insert(in_binaries.on_purpose.begin(), in_binaries.on_purpose.end());
  ProcessorSet others = held;
  std::erase_if(others, [&](const Processor& one) {
    return purpose.devices.contains(one) || one.spirv() ||
           std::ranges::any_of(purpose.code, [&](const Processor& code) {
             return gpu::Tables::Builtin().Loads(Target(one), Target(code));
           });
  });
  // A new release may drop a processor from the whole that it replaces.
  if (others.empty() || (purpose.whole && others != held)) {
    return ProcessorSet();
  }
  ASSIGN_OR_RETURN(const bool replaces, ReplacesSharedFile(cut, folder));
  if (!replaces) return ProcessorSet();

  ProcessorSet broken;
  for (const Processor& other : others) {
    // Generic code is no one processor's, so these devices may replace it.
    const auto runs_it = [&](const Processor& device) {
      return gpu::Tables::Builtin().Loads(Target(device), Target(other));
    };
    if (other.generic() && std::ranges::any_of(purpose.devices, runs_it)) {
      continue;
    }
    ASSIGN_OR_RETURN(const bool pack_fits, HasOwnPack(manifest, other, folder));
    if (in_binaries.all.contains(other) || !pack_fits) broken.insert(other);
  }
  return broken;
}

}  // namespace gfxdepot::artifact
