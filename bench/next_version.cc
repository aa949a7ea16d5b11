#include "bench/next_version.h"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "artifact/ingest/ingest.h"
#include "base/status.h"
#include "proto/manifest.pb.h"

namespace gfxdepot::bench {
namespace {

struct CodeObject {
  Path file;
  uint64_t offset;
  uint64_t size;
};

absl::StatusOr<std::string> ReadRange(const File& file, uint64_t offset,
                                      uint64_t size) {
  std::string bytes(size, '\0');
  RETURN_IF_ERROR(file.ReadAt(offset, bytes.data(), size));
  return bytes;
}

// Changes up to `most` bytes of its instructions, and returns how many. Adding
// one to each leaves them as compressible as they were.
absl::StatusOr<uint64_t> ChangeInstructions(const CodeObject& object,
                                            uint64_t most) {
  ASSIGN_OR_RETURN(const File file, File::Open(object.file, OpenMode::kRead));
  Elf64_Ehdr header{};
  RETURN_IF_ERROR(file.ReadAt(object.offset, reinterpret_cast<char*>(&header),
                              sizeof header));
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return 0;
  for (int i = 0; i < header.e_shnum; ++i) {
    Elf64_Shdr section{};
    RETURN_IF_ERROR(
        file.ReadAt(object.offset + header.e_shoff + i * sizeof section,
                    reinterpret_cast<char*>(&section), sizeof section));
    if ((section.sh_flags & SHF_EXECINSTR) == 0) continue;
    const uint64_t start = object.offset + section.sh_offset;
    ASSIGN_OR_RETURN(std::string text,
                     ReadRange(file, start, std::min(most, section.sh_size)));
    for (char& byte : text) ++byte;
    ASSIGN_OR_RETURN(const File out, File::Open(object.file, OpenMode::kWrite));
    RETURN_IF_ERROR(out.WriteAt(start, text));
    return text.size();
  }
  return 0;
}

// The last bundle stays where it is, since nothing says where it ends.
absl::Status MoveFirstBundleBack(const Path& path, const v1::FileFacts& facts) {
  constexpr uint64_t kStep = 16 << 20;
  ASSIGN_OR_RETURN(const File file, File::Open(path, OpenMode::kRead));
  ASSIGN_OR_RETURN(const File out, File::Open(path, OpenMode::kWrite));
  const uint64_t start = facts.units(0).offset();
  const uint64_t shift = facts.units(1).offset() - start;
  const uint64_t end = facts.units().rbegin()->offset();
  ASSIGN_OR_RETURN(const std::string first, ReadRange(file, start, shift));
  for (uint64_t at = start + shift; at < end; at += kStep) {
    ASSIGN_OR_RETURN(const std::string part,
                     ReadRange(file, at, std::min(kStep, end - at)));
    RETURN_IF_ERROR(out.WriteAt(at - shift, part));
  }
  return out.WriteAt(end - shift, first);
}

}  // namespace

absl::StatusOr<Changes> MakeNextVersion(const Path& folder) {
  artifact::DiscardingSink nowhere;
  ASSIGN_OR_RETURN(const auto ingested, artifact::Ingest(folder, {}, nowhere));
  RETURN_IF_ERROR(artifact::CheckNoFatalProblem(ingested.summary));
  const auto& files = ingested.manifest->data().files();

  // By target, and by whether they share a bundle with other targets.
  std::map<std::pair<std::string, bool>, std::vector<CodeObject>> groups;
  uint64_t code_bytes = 0;
  for (const v1::FileEntry& file : files) {
    for (const v1::CodeUnit& unit : file.facts().units()) {
      if (unit.compressed_version() != 0) continue;
      for (const v1::CodeEntry& entry : unit.entries()) {
        if (entry.target().empty()) continue;
        const uint64_t size = entry.id().empty() ? file.size() : entry.size();
        groups[{entry.target(), file.facts().has_binary()}].push_back(
            {folder / file.path(), unit.offset() + entry.offset(), size});
        code_bytes += size;
      }
    }
  }

  Changes changes = {.total_bytes = ingested.summary.size()};
  for (const auto& [key, objects] : groups) {
    double share = 0;
    for (const CodeObject& object : objects) share += object.size;
    auto left =
        static_cast<uint64_t>(changes.total_bytes * 0.01 * share / code_bytes);
    for (size_t i = 0; i < objects.size() && left > 0; ++i) {
      const CodeObject& object =
          objects[(i + objects.size() / 2) % objects.size()];
      ASSIGN_OR_RETURN(const uint64_t changed,
                       ChangeInstructions(object, left));
      left -= changed;
      changes.changed_bytes += changed;
      changes.changed_code_objects += changed > 0 ? 1 : 0;
    }
  }
  for (const v1::FileEntry& file : files) {
    if (!file.facts().has_binary() || file.facts().units_size() < 3) continue;
    RETURN_IF_ERROR(MoveFirstBundleBack(folder / file.path(), file.facts()));
    changes.shifted_bundles += file.facts().units_size() - 1;
  }
  return changes;
}

}  // namespace gfxdepot::bench
