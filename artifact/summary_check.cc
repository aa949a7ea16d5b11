#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "artifact/formats/names.h"
#include "artifact/limits.h"
#include "artifact/manifest.h"
#include "artifact/paths.h"
#include "artifact/requirement.h"
#include "base/status.h"
#include "base/text.h"
#include "base/version.h"

namespace gfxdepot::artifact {
namespace {

using TargetIds = std::set<absl::string_view>;

constexpr uint32_t kHighestHipMajor = 999;

absl::Status Require(bool holds, absl::string_view what,
                     absl::string_view name) {
  if (holds) return absl::OkStatus();
  return WithReason(
      absl::DataLossError(Printable(absl::StrCat(
          "the manifest is damaged: its files do not bear out the ", what,
          " \"", name.substr(0, kMaxPathSize), "\" of its summary"))),
      "FALSE_CLAIM");
}

void AddSoundCode(const v1::CodeUnit& unit, TargetIds& held) {
  for (const v1::CodeEntry& entry : unit.entries()) {
    if (!entry.target().empty() && entry.fault().empty()) {
      held.insert(entry.target());
    }
  }
}

template <typename Claimant>
absl::Status CheckTargetsHeld(const Claimant& claimant, const TargetIds& held,
                              const Generics& generics) {
  std::vector<gpu::Target> codes;
  for (const absl::string_view id : held) codes.push_back(*ParseTarget(id));
  for (const v1::TargetCode& claim : claimant.targets()) {
    const std::optional<gpu::Target> target = ParseTarget(claim.id());
    const auto serves = [&](const gpu::Target& code) {
      return Serves(code, *target, generics);
    };
    RETURN_IF_ERROR(Require(target && target->id() == claim.id() &&
                                std::ranges::any_of(codes, serves),
                            "target", claim.id()));
  }
  return absl::OkStatus();
}

absl::Status CheckTargets(const v1::ManifestData& data) {
  TargetIds held;
  for (const v1::FileEntry& file : data.files()) {
    for (const v1::CodeUnit& unit : file.facts().units()) {
      AddSoundCode(unit, held);
    }
  }
  if (held.size() > kMaxTargets) {
    return OverLimit("the number of targets", kMaxTargets, "targets");
  }
  const v1::ArtifactSummary& summary = data.summary();
  RETURN_IF_ERROR(CheckTargetsHeld(summary, held, GenericsOf(data)));
  TargetIds of_all;
  for (const v1::TargetCode& code : summary.targets()) of_all.insert(code.id());
  TargetIds of_libraries;
  for (const v1::Library& library : summary.libraries()) {
    for (const auto& code : library.targets()) of_libraries.insert(code.id());
  }
  return Require(!of_all.empty() && of_all == of_libraries, "list", "targets");
}

absl::Status CheckTotals(const v1::ManifestData& data, const FileIndex& index) {
  uint64_t size = 0;
  uint32_t files = 0;
  // A cut reads a file's records again for each link to it.
  uint64_t records = 0;
  for (const v1::FileEntry& entry : data.files()) {
    size += entry.size();
    files += entry.kind() == v1::FileEntry::FILE;
    const v1::FileEntry* file = index.Follow(entry);
    if (file == nullptr) continue;
    for (const v1::CodeUnit& unit : file->facts().units()) {
      records += 1 + unit.entries_size();
    }
    if (records > kMaxManifestRecords) {
      return OverLimit("the list of its code", kMaxManifestRecords, "records");
    }
  }
  RETURN_IF_ERROR(Require(size == data.summary().size(), "total", "size"));
  return Require(files == data.summary().file_count(), "total", "file_count");
}

// No link will do: a cut may leave out what it leads to.
absl::Status CheckPath(const FileIndex& index, const std::string& path,
                       v1::FileEntry::Kind kind) {
  if (path.empty() || (kind == v1::FileEntry::FOLDER && path == kTopFolder)) {
    return absl::OkStatus();
  }
  const v1::FileEntry* entry = index.Find(path);
  return Require(entry != nullptr && entry->kind() == kind, "path", path);
}

absl::Status CheckLibraries(const v1::ArtifactSummary& summary,
                            const FileIndex& index) {
  if (static_cast<size_t>(summary.libraries_size()) > kMaxLibraries) {
    return OverLimit("the number of libraries", kMaxLibraries, "libraries");
  }
  absl::flat_hash_map<absl::string_view, int> sharers;
  for (const v1::Library& library : summary.libraries()) {
    // It becomes the name of a folder.
    RETURN_IF_ERROR(
        Require(CheckName(library.name()).ok(), "library", library.name()));
    RETURN_IF_ERROR(
        CheckPath(index, library.binary_path(), v1::FileEntry::FILE));
    RETURN_IF_ERROR(
        CheckPath(index, library.kernels_path(), v1::FileEntry::FOLDER));
    for (const auto* path : {&library.binary_path(), &library.kernels_path()}) {
      if (!path->empty() && ++sharers[*path] > kMaxPathSharers) {
        return OverLimit("the use of " + *path, kMaxPathSharers, "libraries");
      }
    }
  }
  return absl::OkStatus();
}

// The targets of the sound code in the places where a library keeps its own.
struct CodeByPlace {
  CodeByPlace(const Files& files, const FileIndex& index) {
    for (const v1::FileEntry& entry : files) {
      const v1::FileEntry* file = index.Follow(entry);
      if (file == nullptr) continue;
      const absl::string_view folder = FolderOf(entry.path());
      for (const v1::CodeUnit& unit : file->facts().units()) {
        AddSoundCode(unit, in_kpacks[BinaryOfKpackUnit(unit.kpack_name())]);
        AddSoundCode(unit, at_path[entry.path()]);
        if (file->facts().has_binary()) continue;
        AddSoundCode(unit, at_path[folder]);
        AddSoundCode(unit, at_path[FolderOf(folder)]);
      }
    }
  }

  // In a file, or outside the binaries in a folder and those right below it.
  std::map<absl::string_view, TargetIds> at_path;
  // By the name of the binary that it was moved out of.
  std::map<absl::string_view, TargetIds> in_kpacks;
};

bool HasCode(const v1::FileFacts& facts) {
  return std::ranges::any_of(facts.units(), [](const v1::CodeUnit& unit) {
    return std::ranges::any_of(unit.entries(), [](const v1::CodeEntry& entry) {
      return !entry.target().empty();
    });
  });
}

absl::Status CheckBinary(const v1::Library& library, const v1::FileEntry& file,
                         const v1::ArtifactSummary& summary) {
  const v1::HostBinary& binary = file.facts().binary();
  const bool usable = file.facts().has_binary() && file.facts().fault().empty();
  // "library" stands for a name that has no letters.
  const bool is_named =
      library.name() == "library" ||
      absl::StrContains(absl::AsciiStrToLower(absl::StrCat(
                            NameOf(file.path()), "/", binary.soname())),
                        library.name());
  RETURN_IF_ERROR(Require(is_named && (usable || library.targets().empty()),
                          "library", library.name()));
  if (!usable) return absl::OkStatus();
  RETURN_IF_ERROR(
      Require(binary.os() == summary.os() && binary.cpu() == summary.cpu(),
              "system", absl::StrCat(summary.os(), " ", summary.cpu())));
  const std::string& glibc = summary.needs().glibc();
  return Require(
      binary.glibc().empty() || !(Version(glibc) < Version(binary.glibc())),
      "glibc", glibc);
}

}  // namespace

absl::Status CheckSummaryNamesOnlyItsFiles(const v1::ManifestData& data) {
  const FileIndex index(data.files());
  const v1::RuntimeNeeds& needs = data.summary().needs();
  RETURN_IF_ERROR(CheckTotals(data, index));
  RETURN_IF_ERROR(CheckLibraries(data.summary(), index));
  RETURN_IF_ERROR(
      CheckPath(index, needs.bundled_hip_path(), v1::FileEntry::FILE));
  RETURN_IF_ERROR(Require(needs.hip_major() <= kHighestHipMajor, "HIP",
                          absl::StrCat(needs.hip_major())));
  return CheckTargets(data);
}

absl::Status CheckLibrariesHoldTheirClaims(const v1::ManifestData& data) {
  const FileIndex index(data.files());
  const Generics generics = GenericsOf(data);
  CodeByPlace code(data.files(), index);
  const std::string& hip = data.summary().needs().bundled_hip_path();
  RETURN_IF_ERROR(Require(
      hip.empty() || index.Find(hip)->facts().binary().shared(), "HIP", hip));
  for (const v1::Library& library : data.summary().libraries()) {
    if (const std::string& pack = library.kernels_path(); !pack.empty()) {
      const absl::string_view folder =
          pack == kTopFolder ? absl::string_view() : pack;
      RETURN_IF_ERROR(
          CheckTargetsHeld(library, code.at_path[folder], generics));
    }
    const v1::FileEntry* file = index.Find(library.binary_path());
    if (file == nullptr) continue;
    RETURN_IF_ERROR(CheckBinary(library, *file, data.summary()));
    // A binary with no code of its own loads its pack, or loose code objects.
    const std::string& moved = file->facts().binary().kpack_name();
    RETURN_IF_ERROR(Require(
        data.format_version() == 1 || library.in_kpack() == !moved.empty(),
        "library", library.name()));
    if (moved.empty() && !HasCode(file->facts())) continue;
    RETURN_IF_ERROR(CheckTargetsHeld(
        library,
        moved.empty() ? code.at_path[file->path()] : code.in_kpacks[moved],
        generics));
  }
  return absl::OkStatus();
}

}  // namespace gfxdepot::artifact
