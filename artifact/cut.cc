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
#include "artifact/formats/names.h"
#include "artifact/formats/scanners.h"
#include "artifact/layout.h"
#include "artifact/paths.h"
#include "artifact/requirement.h"
#include "artifact/thin_bundle.h"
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
      entry.extents.push_back({offset, PieceOf(piece)});
    }
    offset += piece.size();
  }
  return entry;
}

// Not RoleOf, which may learn new names.
bool IsTensileFile(absl::string_view path) {
  static const RE2& names =
      *new RE2(R"((kernels\.so|tensilelibrary).*\.(co|hsaco))"
               R"(|tensilelibrary(_.*)?\.(dat|dat\.zlib|yaml))");
  return RE2::FullMatch(absl::AsciiStrToLower(NameOf(path)), names);
}

bool Matches(absl::string_view pattern, const Processor& processor) {
  return std::ranges::equal(pattern, processor.name(), [](char sign, char own) {
    return sign == own || sign == 'x';
  });
}

// Makes a file's entry in a cut, one unit after another.
class Trimmer {
 public:
  explicit Trimmer(const v1::FileEntry& file)
      : file_(file), entry_(WholeEntry(file)) {}

  void Keep(const v1::CodeUnit& unit,
            const std::set<const v1::CodeEntry*>& needed) {
    v1::CodeUnit kept;
    kept.set_offset(unit.offset());
    kept.set_compressed_version(unit.compressed_version());
    for (const v1::CodeEntry& code : unit.entries()) {
      if (code.target().empty() || needed.contains(&code)) {
        *kept.add_entries() = code;
      } else if (unit.room() == 0) {
        LeaveOut(unit.offset() + code.offset(), code.size());
      }
    }
    if (kept.entries_size() == unit.entries_size()) return;
    if (unit.room() > 0) return Thin(std::move(kept), unit.room());
    if (!unit.divisible()) return;
    LeaveOut(unit.offset(), BundleTable(unit).size());
    entry_.patches.push_back({unit.offset(), BundleTable(kept)});
  }

  CutEntry Finish() && {
    std::erase_if(entry_.extents, [&](const Extent& extent) {
      const auto gap = gaps_.upper_bound(extent.offset);
      return gap != gaps_.end() && gap->second <= extent.offset;
    });
    entry_.extents.insert(entry_.extents.end(), frames_.begin(), frames_.end());
    std::ranges::sort(entry_.extents, {}, &Extent::offset);
    return std::move(entry_);
  }

 private:
  void LeaveOut(uint64_t offset, uint64_t size) {
    if (size > 0) gaps_[offset + size] = offset;
  }

  // Entries that are compressed together are smaller than their frames, so the
  // frames of most of them may not fit. The bundle then stays as it is.
  void Thin(v1::CodeUnit kept, uint64_t room) {
    const uint64_t offset = kept.offset();
    const bool ends_file =
        !file_.facts().has_binary() && offset + room == file_.size();
    const std::optional<ThinBundle> thin = MakeThinBundle(std::move(kept));
    if (!thin || (thin->size > room && !ends_file)) return;
    LeaveOut(offset, room);
    if (ends_file) entry_.size = offset + thin->size;
    std::ranges::copy(thin->extents, std::back_inserter(frames_));
    std::ranges::copy(thin->patches, std::back_inserter(entry_.patches));
  }

  const v1::FileEntry& file_;
  CutEntry entry_;
  // From the end of each range that is left out to its start.
  std::map<uint64_t, uint64_t> gaps_;
  std::vector<Extent> frames_;
};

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
    FindExcluded(manifest.data().files());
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
    Trimmer trimmer(file);
    for (const v1::CodeUnit& unit : file.facts().units()) {
      if (unit.divisible() || unit.room() > 0 || IsDivisibleKpack(unit)) {
        trimmer.Keep(unit, NeededOf(unit));
      }
    }
    return std::move(trimmer).Finish();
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

  // Generic code and its members stand for each other, and SPIR-V for any.
  void FindExcluded(const Files& files) {
    if (std::ranges::any_of(wanted_, &Processor::spirv)) return;
    std::set<Processor> served = wanted_;
    for (const auto& [member, generic] : generics_) {
      if (wanted_.contains(member)) served.insert(generic);
      if (wanted_.contains(generic)) served.insert(member);
    }
    const auto is_served = [&](const std::string& pattern) {
      return std::ranges::any_of(
          served, [&](const Processor& one) { return Matches(pattern, one); });
    };
    for (const v1::FileEntry& entry : files) {
      const auto& patterns = entry.audience().processors();
      if (!patterns.empty() && std::ranges::none_of(patterns, is_served)) {
        excluded_.insert(entry.path());
      }
    }
  }

  bool IsWanted(const v1::FileEntry& entry) const {
    const std::string& path = entry.path();
    if (always_.contains(path)) return true;
    if (entry.has_audience()) return !excluded_.contains(path);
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
  // By their audiences.
  absl::flat_hash_set<absl::string_view> excluded_;
  absl::flat_hash_set<absl::string_view> dropped_;
};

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

}  // namespace gfxdepot::artifact
