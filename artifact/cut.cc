#include "artifact/cut.h"

#include <re2/re2.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "artifact/formats/names.h"
#include "artifact/formats/scanners.h"
#include "artifact/paths.h"
#include "artifact/requirement.h"
#include "proto/manifest.pb.h"

namespace gfxdepot::artifact {
namespace {

using gpu::Feature;
using gpu::Processor;
using gpu::Target;
using Kind = CutEntry::Kind;

constexpr uint64_t kBlockSize = 4096;

// Programs of every user load a tree. What the owner may read, enter or run,
// all may; a manifest keeps the archive's own modes, which are part of its id.
uint32_t SharedMode(uint32_t mode) {
  const uint32_t owner = mode & 0500;
  return mode | owner >> 3 | owner >> 6;
}

CutEntry WholeEntry(const v1::FileEntry& file) {
  CutEntry entry{.path = file.path(),
                 .mode = SharedMode(file.mode()),
                 .size = file.size()};
  if (file.kind() == v1::FileEntry::FOLDER) entry.kind = Kind::kFolder;
  if (file.kind() == v1::FileEntry::LINK) {
    entry.kind = Kind::kLink;
    entry.link_target = file.link_target();
  }
  uint64_t offset = 0;
  for (const v1::FilePiece& piece : file.pieces()) {
    if (!piece.digest().empty()) {
      entry.extents.push_back({offset,
                               {*Digest::FromBytes(piece.digest()),
                                static_cast<uint32_t>(piece.size())}});
    }
    offset += piece.size();
  }
  return entry;
}

std::string KernelsFolder(const v1::Library& library) {
  return library.kernels_path() == kTopFolder ? "" : library.kernels_path();
}

// Not RoleOf, which may learn new names.
bool IsTensileFile(absl::string_view path) {
  static const RE2& names =
      *new RE2(R"((kernels\.so|tensilelibrary).*\.(co|hsaco))"
               R"(|tensilelibrary(_.*)?\.(dat|dat\.zlib|yaml))");
  return RE2::FullMatch(absl::AsciiStrToLower(NameOf(path)), names);
}

class Cutter {
 public:
  Cutter(const Manifest& manifest, absl::Span<const std::string> processors)
      : index_(manifest.data().files()),
        generics_(GenericsOf(manifest.data())) {
    for (const std::string& name : processors) {
      if (const auto target = ParseTarget(name)) {
        wanted_.insert(target->processor());
      }
    }
    for (const v1::Library& library : manifest.summary().libraries()) {
      if (!library.kernels_path().empty()) {
        packs_.insert(KernelsFolder(library));
      }
      for (absl::string_view path = library.binary_path(); !path.empty();
           path = FolderOf(path)) {
        always_.insert(path);
      }
    }
  }

  // Folders must come before what they hold.
  bool Keeps(const v1::FileEntry& entry) {
    if (dropped_.contains(FolderOf(entry.path())) || !IsWanted(entry)) {
      dropped_.insert(entry.path());
      return false;
    }
    const v1::FileEntry* linked = index_.Follow(entry);
    if (linked == nullptr || linked == &entry) return true;
    const v1::FileEntry* folder = index_.Find(FolderOf(linked->path()));
    return IsWanted(*linked) && (folder == nullptr || IsWanted(*folder));
  }

  CutEntry Trim(const v1::FileEntry& file) const {
    CutEntry entry = WholeEntry(file);
    // From the end of each range that is left out to its start.
    std::map<uint64_t, uint64_t> gaps;
    for (const v1::CodeUnit& unit : file.facts().units()) {
      if (!unit.divisible()) continue;
      const std::set<const v1::CodeEntry*> needed = NeededOf(unit);
      v1::CodeUnit kept;
      for (const v1::CodeEntry& code : unit.entries()) {
        if (code.target().empty() || needed.contains(&code)) {
          *kept.add_entries() = code;
          // NOLINTNEXTLINE(readability-container-size-empty): unrelated fields.
        } else if (code.size() > 0) {
          const uint64_t start = unit.offset() + code.offset();
          gaps[start + code.size()] = start;
        }
      }
      if (kept.entries_size() == unit.entries_size()) continue;
      gaps[unit.offset() + BundleTable(unit).size()] = unit.offset();
      entry.patches.push_back({unit.offset(), BundleTable(kept)});
    }
    std::erase_if(entry.extents, [&](const Extent& extent) {
      const auto gap = gaps.upper_bound(extent.offset);
      return gap != gaps.end() && gap->second <= extent.offset;
    });
    return entry;
  }

 private:
  // A processor's own code in every variant, and generic code where a device
  // would have to fall back on it.
  std::set<const v1::CodeEntry*> NeededOf(const v1::CodeUnit& unit) const {
    Requirement bundle;
    bundle.Add(unit);
    std::set<const v1::CodeEntry*> needed;
    for (const Code& code : bundle.codes) {
      if (wanted_.contains(code.target.processor())) needed.insert(code.entry);
    }
    for (const Processor& processor : wanted_) {
      for (const Feature sramecc : {Feature::kOff, Feature::kOn}) {
        for (const Feature xnack : {Feature::kOff, Feature::kOn}) {
          const Code* code =
              bundle.For(Target(processor, sramecc, xnack), generics_);
          if (code != nullptr) needed.insert(code->entry);
        }
      }
    }
    return needed;
  }

  bool IsWanted(const v1::FileEntry& entry) const {
    const std::string& path = entry.path();
    if (always_.contains(path)) return true;
    if (entry.kind() == v1::FileEntry::FOLDER) {
      // Any other folder's name is only somebody's label.
      const std::optional<Target> target = packs_.contains(FolderOf(path))
                                               ? ParseTarget(NameOf(path))
                                               : std::nullopt;
      return !target || wanted_.contains(target->processor()) ||
             packs_.contains(path);
    }
    const std::vector<Target> named = TargetsInName(path);
    const auto is_wanted = [&](const Target& target) {
      return wanted_.contains(target.processor());
    };
    if (named.empty() || std::ranges::any_of(named, is_wanted)) return true;
    // Tensile finds its files by name; any other counts by its code.
    return !IsTensileFile(path) &&
           std::ranges::any_of(entry.facts().units(), [&](const auto& unit) {
             return !NeededOf(unit).empty();
           });
  }

  const FileIndex index_;
  const Generics generics_;
  std::set<Processor> wanted_;
  absl::flat_hash_set<std::string> packs_;
  // The libraries' binaries, and the folders above them.
  absl::flat_hash_set<absl::string_view> always_;
  absl::flat_hash_set<absl::string_view> dropped_;
};

// Puts `entry` at `path`, with the folders above it. Of two entries with one
// path, a folder wins, and otherwise the first.
void PutAt(const std::string& path, CutEntry entry,
           std::map<std::string, CutEntry>& entries) {
  entry.path = path;
  entries.emplace(path, std::move(entry));
  for (std::string folder(FolderOf(path)); !folder.empty();
       folder.resize(FolderOf(folder).size())) {
    entries[folder] = {.path = folder, .kind = Kind::kFolder, .mode = 0755};
  }
}

// Where `path` lies within the library's pack, if it is a part of it.
std::optional<absl::string_view> PathInPack(const v1::Library& library,
                                            absl::string_view path) {
  if (library.kernels_path().empty() ||
      !absl::ConsumePrefix(&path, JoinPath(KernelsFolder(library), ""))) {
    return std::nullopt;
  }
  const absl::string_view folder = FolderOf(path);
  if (!folder.empty() && !ParseTarget(folder)) return std::nullopt;
  return path;
}

}  // namespace

Cut Cut::Whole(const Manifest& manifest) {
  Cut cut;
  std::ranges::transform(manifest.data().files(),
                         std::back_inserter(cut.entries), WholeEntry);
  return cut;
}

Cut Cut::For(const Manifest& manifest,
             absl::Span<const std::string> processors) {
  Cutter cutter(manifest, processors);
  Cut cut;
  for (const v1::FileEntry& file : manifest.data().files()) {
    if (cutter.Keeps(file)) cut.entries.push_back(cutter.Trim(file));
  }
  return cut;
}

std::vector<Piece> Cut::Pieces() const {
  absl::flat_hash_set<Digest> seen;
  std::vector<Piece> pieces;
  for (const CutEntry& entry : entries) {
    for (const auto& [offset, piece] : entry.extents) {
      if (seen.insert(piece.digest).second) pieces.push_back(piece);
    }
  }
  return pieces;
}

uint64_t Cut::DiskSize() const {
  uint64_t blocks = 0;
  for (const CutEntry& entry : entries) {
    std::map<uint64_t, uint64_t> ranges;
    for (const auto& [offset, piece] : entry.extents) {
      ranges[offset] = piece.size;
    }
    for (const auto& [offset, bytes] : entry.patches) {
      ranges[offset] = bytes.size();
    }
    uint64_t counted = 0;
    for (const auto& [offset, size] : ranges) {
      const uint64_t end = (offset + size + kBlockSize - 1) / kBlockSize;
      blocks += end - std::max(counted, offset / kBlockSize);
      counted = end;
    }
  }
  return blocks * kBlockSize;
}

uint64_t Cut::ApparentSize() const {
  uint64_t size = 0;
  for (const CutEntry& entry : entries) size += entry.size;
  return size;
}

absl::StatusOr<Cut> LibraryUnit(const Manifest& manifest, const Cut& cut,
                                const v1::Library& library) {
  const FileIndex index(manifest.data().files());
  const v1::FileEntry* binary = index.Find(library.binary_path());
  if (binary != nullptr && !binary->facts().binary().kpack_name().empty()) {
    return absl::FailedPreconditionError(absl::StrCat(
        library.name(),
        " keeps its device code in .kpack archives, so it works only within "
        "its own tree; install the whole artifact"));
  }
  const std::string name(NameOf(library.binary_path()));
  std::map<std::string, CutEntry> entries;
  const auto add_file = [&](const v1::FileEntry& file,
                            const std::string& path) {
    const auto found =
        std::ranges::lower_bound(cut.entries, file.path(), {}, &CutEntry::path);
    if (found != cut.entries.end() && found->path == file.path() &&
        found->kind == Kind::kFile) {
      PutAt(path, *found, entries);
    }
  };
  const CutEntry link = {.path = {}, .kind = Kind::kLink, .link_target = name};
  if (binary != nullptr) {
    add_file(*binary, name);
    const std::string& soname = binary->facts().binary().soname();
    if (CheckName(soname).ok()) PutAt(soname, link, entries);
  }
  for (const v1::FileEntry& entry : manifest.data().files()) {
    const v1::FileEntry* file = index.Follow(entry);
    if (file == nullptr) continue;
    const auto in_pack = PathInPack(library, entry.path());
    if (file == binary) {
      if (FolderOf(entry.path()) == FolderOf(binary->path())) {
        PutAt(std::string(NameOf(entry.path())), link, entries);
      }
    } else if (in_pack && !file->facts().has_binary()) {
      add_file(*file, absl::StrCat(library.name(), "/library/", *in_pack));
    }
  }
  Cut unit;
  for (auto& [path, entry] : entries) unit.entries.push_back(std::move(entry));
  return unit;
}

}  // namespace gfxdepot::artifact
