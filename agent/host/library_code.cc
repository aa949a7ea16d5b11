#include "agent/host/library_code.h"

#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "artifact/formats/code_file.h"
#include "artifact/formats/names.h"
#include "artifact/formats/scanners.h"
#include "base/status.h"
#include "gpu/target.h"
#include "kernels/protocol.h"
#include "re2/re2.h"

namespace gfxdepot::agent {
namespace {

namespace protocol = kernels::protocol;

constexpr size_t kCopySize = 1 << 20;

std::string Word(absl::string_view text) { return std::string(text) + '\0'; }

// With links resolved, so that each comes once.
std::set<Path> FilesBeneath(const Path& folder) {
  std::set<Path> files;
  WalkFolder(folder, [&](const std::string& inner, const FileInfo& info) {
    if (info.type != FileType::kFolder) {
      files.insert(RealOrSame(folder / inner));
    }
    return true;
  });
  return files;
}

// Enough to tell what kind of file it is.
std::string StartOf(const Path& path) {
  const std::optional<File> file = File::OpenRegular(path);
  if (!file) return "";
  artifact::FileBytes bytes(*file, file->Size().value_or(0));
  return bytes.ReadUpTo(0, 32).value_or("");
}

// Whatever its features: only the checker knows the mode that the device is in.
bool IsFor(const v1::DeviceFit& fit, const gpu::Target& code) {
  const std::string& name = code.processor().name();
  return name == fit.effective_processor() ||
         name == gpu::ProcessorNameOf(fit.code_target());
}

// Those for which it has kernels. If it is a pack's code and cannot be read,
// its name says, and with no target there it is for `all`.
std::vector<gpu::Target> TargetsOf(const Path& path, bool in_pack,
                                   const gpu::Target& all) {
  const std::string start = StartOf(path);
  // An object file is for a linker, and no runtime loads it.
  if (start.empty() || path.extension() == ".o") return {};
  if (artifact::StartsAsCodeObject(start) || artifact::StartsAsBundle(start)) {
    const absl::StatusOr<v1::FileFacts> facts = artifact::ScanFileAt(path);
    if (facts.ok() && facts->fault().empty()) {
      std::vector<gpu::Target> targets;
      for (const v1::CodeUnit& unit : facts->units()) {
        for (const v1::CodeEntry& entry : unit.entries()) {
          const auto target = artifact::ParseTarget(entry.target());
          if (target && !entry.empty()) targets.push_back(*target);
        }
      }
      return targets;
    }
  }
  if (!in_pack || (path.extension() != ".co" && path.extension() != ".hsaco")) {
    return {};
  }
  const std::vector<gpu::Target> named = artifact::TargetsInName(path.string());
  return named.empty() ? std::vector{all} : named;
}

std::string ListCodeFiles(const std::set<Path>& files, bool in_pack,
                          const v1::DeviceFit& fit) {
  std::string words;
  const auto own = artifact::ParseTarget(fit.effective_processor());
  if (!own) return words;
  for (const Path& path : files) {
    for (const gpu::Target& target : TargetsOf(path, in_pack, *own)) {
      if (!IsFor(fit, target)) continue;
      words += Word(CheckerArgument(
          protocol::kCodeKey, absl::StrCat(target.id(), " ", path.string())));
    }
  }
  return words;
}

// Only a lazy index in MessagePack lists them by name.
std::string ListFamilies(const std::set<Path>& files,
                         const v1::DeviceFit& fit) {
  std::vector<std::string> shards;
  for (const Path& path : files) {
    if (artifact::StemOf(path.string()) !=
        "tensilelibrary_lazy_" + fit.effective_processor()) {
      continue;
    }
    const v1::TensileData index =
        artifact::ScanFileAt(path).value_or(v1::FileFacts()).tensile();
    if (index.has_solutions() || index.shards().empty()) return "";
    shards.insert(shards.end(), index.shards().begin(), index.shards().end());
  }
  std::string words;
  for (const std::string& types : TypesOfShards(shards)) {
    words += Word(CheckerArgument(protocol::kListedKey, types));
  }
  return words;
}

// A summary of release 0.1.0 does not say which libraries have any.
std::vector<Path> FindKpacks(const CheckedLibrary& subject) {
  if (subject.archives) return *subject.archives;
  std::vector<Path> archives;
  WalkFolder(subject.folder, [&](const std::string& inner, const FileInfo&) {
    if ((subject.library.in_kpack() ||
         absl::EndsWithIgnoreCase(inner, ".kpack")) &&
        artifact::StartsAsKpack(StartOf(subject.folder / inner))) {
      archives.push_back(subject.folder / inner);
    }
    return true;
  });
  return archives;
}

// Puts code after the words of an input. That takes a file, as a library may
// have more code than should be held in memory.
class KpackWriter {
 public:
  explicit KpackWriter(CheckerInput& input) : input_(input) {}

  absl::Status Add(const artifact::KpackEntry& entry) {
    if (!input_.file) {
      ASSIGN_OR_RETURN(input_.file, File::CreateScratch());
      RETURN_IF_ERROR(Append(input_.words + Word("")));
    }
    const uint64_t size = entry.code.size();
    RETURN_IF_ERROR(Append(Word(entry.target.id()) + Word(absl::StrCat(size))));
    for (uint64_t offset = 0; offset < size; offset += kCopySize) {
      ASSIGN_OR_RETURN(const std::string part,
                       entry.code.ReadUpTo(offset, kCopySize));
      RETURN_IF_ERROR(Append(part));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status Append(absl::string_view data) {
    return input_.file->WriteAt(std::exchange(end_, end_ + data.size()), data);
  }

  CheckerInput& input_;
  uint64_t end_ = 0;
};

absl::Status AddKpackCode(const CheckedLibrary& subject,
                          const v1::DeviceFit& fit, CheckerInput& input) {
  const std::vector<Path> archives = FindKpacks(subject);
  if (archives.empty()) return absl::OkStatus();
  const v1::Library& library = subject.library;
  std::optional<std::string> own_name;
  if (!library.binary_path().empty()) {
    own_name = artifact::ScanFileAt(subject.folder / library.binary_path())
                   .value_or(v1::FileFacts())
                   .binary()
                   .kpack_name();
    if (own_name->empty()) return absl::OkStatus();
  }
  KpackWriter writer(input);
  for (const Path& path : archives) {
    ASSIGN_OR_RETURN(const File file, File::Open(path, OpenMode::kRead));
    artifact::FileBytes bytes(file, file.Size().value_or(0));
    bool has_its_code = false;
    const absl::Status read = artifact::ForEachKpackEntry(
        bytes, [&](const artifact::KpackEntry& entry) {
          const bool its_own =
              own_name
                  ? entry.binary == *own_name
                  : artifact::LibraryNameOf(entry.binary) == library.name();
          if (!its_own || !IsFor(fit, entry.target)) return absl::OkStatus();
          has_its_code = true;
          return writer.Add(entry);
        });
    if (has_its_code) RETURN_IF_ERROR(Annotate(read, path.filename().string()));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<CheckerInput> ListCode(const CheckedLibrary& subject,
                                      const v1::DeviceFit& fit, bool alone) {
  CheckerInput input;
  const std::string& kernels = subject.library.kernels_path();
  if (alone || !kernels.empty()) {
    const std::set<Path> files = FilesBeneath(subject.folder / kernels);
    input.words =
        ListCodeFiles(files, !kernels.empty(), fit) + ListFamilies(files, fit);
  }
  RETURN_IF_ERROR(AddKpackCode(subject, fit, input));
  return input;
}

std::set<std::string> TypesOfShards(absl::Span<const std::string> shards) {
  static const RE2& form = *new RE2("_Type_([A-Za-z0-9]+)_");
  std::set<std::string> all;
  for (const std::string& shard : shards) {
    std::string types;
    if (!RE2::PartialMatch(shard, form, &types)) return {};
    // Newer releases mark gfx942's kind of 8-bit float with an N.
    all.insert(absl::StrReplaceAll(types, {{"8N", "8"}}));
  }
  return all;
}

}  // namespace gfxdepot::agent
