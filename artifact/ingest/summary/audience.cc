#include "artifact/ingest/summary/audience.h"

#include <re2/re2.h>

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "artifact/formats/names.h"
#include "artifact/manifest.h"
#include "artifact/paths.h"

namespace gfxdepot::artifact {
namespace {

// Each rule is for a whole path in lower case, and captures the processor.

const RE2& PlugInRule() {
  static const RE2& rule =
      *new RE2(R"((?:.*/)?(?:lib)?miopenck\w*_(gfx[0-9a-f]{3,4}))"
               R"((?:[-_]xnack[-+]?)?\.(?:dll|so(?:\.\d+)*))");
  return rule;
}

// The number of compute units follows, mostly with no sign between: gfx90a68.
// MIOpen's models are not among these: some serve the processors that have
// none.
const RE2& DatabaseRule() {
  static const RE2& rule =
      *new RE2(R"(.*miopen.*/(gfx(?:1\d\d|[6-9]\d)[0-9a-f])_?[0-9a-f]*)"
               R"((?:\.\w+)*\.(?:db|[fkp]db)(?:\.txt)?(?:\.bz2)?)");
  return rule;
}

// A folder. Processors of one family may share it: amd-gfx11xx.
const RE2& ImagesRule() {
  static const RE2& rule =
      *new RE2(R"((?:.*/)?aotriton\.images/amd-(gfx[0-9a-fx]{3,4}))");
  return rule;
}

// Empty for all processors.
using Patterns = std::set<std::string>;

std::optional<Patterns> OfKnownData(const v1::FileEntry& entry) {
  const std::string path = absl::AsciiStrToLower(entry.path());
  if (!absl::StrContains(NameOf(path), "gfx")) return std::nullopt;
  for (const RE2* rule : {&PlugInRule(), &DatabaseRule(), &ImagesRule()}) {
    std::string processor;
    if (RE2::FullMatch(path, *rule, &processor)) return Patterns{processor};
  }
  return std::nullopt;
}

// Its name may be a family's, or anything.
std::optional<Patterns> OfKpack(const v1::FileEntry& file) {
  Patterns held;
  for (const v1::CodeUnit& unit : file.facts().units()) {
    if (unit.kpack_name().empty()) return std::nullopt;
    for (const v1::CodeEntry& code : unit.entries()) {
      const std::optional<gpu::Target> target = ParseTarget(code.target());
      if (!target) continue;
      if (target->processor().spirv()) return Patterns();
      held.insert(target->processor().name());
    }
  }
  return held.empty() ? std::nullopt : std::optional(held);
}

class Judge {
 public:
  explicit Judge(const v1::ManifestData& data) : index_(data.files()) {
    for (const v1::Library& library : data.summary().libraries()) {
      if (!library.kernels_path().empty()) {
        packs_.insert(KernelsFolder(library));
      }
    }
    for (const v1::TargetCode& code : data.summary().targets()) {
      offered_.insert(ParseTarget(code.id())->processor());
    }
  }

  std::optional<Patterns> AudienceOf(const v1::FileEntry& entry) const {
    if (auto known = OfKnownData(entry)) return known;
    if (auto held = OfKpack(entry)) return held;
    if (entry.kind() == v1::FileEntry::FOLDER || !MayBeDroppedByName(entry) ||
        IsCodeOrItsData(entry)) {
      return std::nullopt;
    }
    return Patterns();
  }

 private:
  bool MayBeDroppedByName(const v1::FileEntry& entry) const {
    std::set<gpu::Processor> named;
    for (const gpu::Target& target : TargetsInName(entry.path())) {
      named.insert(target.processor());
    }
    return !named.empty() && !std::ranges::includes(named, offered_);
  }

  bool IsCodeOrItsData(const v1::FileEntry& entry) const {
    const std::string& path = entry.path();
    const v1::FileEntry* file = index_.Follow(entry);
    if (RoleOf(path) != Role::kNone ||
        (file != nullptr && !file->facts().units().empty())) {
      return true;
    }
    const absl::string_view folder = FolderOf(path);
    const bool in_pack =
        packs_.contains(folder) ||
        (ParseTarget(NameOf(folder)) && packs_.contains(FolderOf(folder)));
    const bool has_tensiles_ending = StemOf(path).size() < NameOf(path).size();
    return in_pack && (has_tensiles_ending || ParseTarget(NameOf(path)));
  }

  const FileIndex index_;
  std::set<std::string, std::less<>> packs_;
  std::set<gpu::Processor> offered_;
};

}  // namespace

bool IsPlugInOfOneProcessor(absl::string_view path) {
  return absl::StrContains(path, "gfx") &&
         RE2::FullMatch(absl::AsciiStrToLower(path), PlugInRule());
}

void AddAudiences(v1::ManifestData& data) {
  const Judge judge(data);
  for (v1::FileEntry& entry : *data.mutable_files()) {
    if (const std::optional<Patterns> patterns = judge.AudienceOf(entry)) {
      entry.mutable_audience()->mutable_processors()->Add(patterns->begin(),
                                                          patterns->end());
    }
  }
}

}  // namespace gfxdepot::artifact
