#include "artifact/output/zip_export.h"

#include <zip.h>
#include <zlib.h>

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "artifact/formats/names.h"
#include "artifact/output/replace.h"
#include "base/release.h"
#include "base/status.h"
#include "base/text.h"
#include "gpu/releases.h"
#include "os/lookup.h"

namespace gfxdepot::artifact {
namespace {

using Kind = CutEntry::Kind;

constexpr absl::string_view kNoteName = "gfxdepot-README.txt";
// Higher levels take twice the time to gain a twentieth.
constexpr int kDeflateLevel = 4;
// Every entry is of noon on 1 January 2000, in the fields of MS-DOS.
constexpr uint16_t kDosTime = 12 << 11;
constexpr uint16_t kDosDate = (2000 - 1980) << 9 | 1 << 5 | 1;

// By path, so a folder comes before what it holds.
using Entries = std::map<std::string, CutEntry>;

void AddUnder(const std::string& folder, const Cut& cut, Entries& entries) {
  for (CutEntry entry : cut.entries) {
    entry.path = JoinPath(folder, entry.path);
    entries.emplace(entry.path, entry);
  }
  for (std::string path = folder; !path.empty();
       path.resize(FolderOf(path).size())) {
    entries[path] = {.path = path, .kind = Kind::kFolder, .mode = 0755};
  }
}

// Nothing for the plain layout.
std::optional<gpu::ProgramRelease> ReleaseOf(const ZipOptions& options,
                                             const v1::ArtifactSummary& build) {
  if (options.layout == ZipLayout::kPlain) return std::nullopt;
  if (options.release) return options.release;
  const bool on_linux =
      (build.os().empty() ? options.os : build.os()) == "linux";
  return gpu::ReleasesForHip(
      options.layout == ZipLayout::kOllama ? "ollama" : "hip-sdk",
      on_linux ? "linux" : "windows",
      build.needs().hip_major() != 0
          ? static_cast<int>(build.needs().hip_major())
          : gpu::HipOfRocm(build.needs().rocm_version()).major());
}

// The libraries of `parts`, each in the program's folder for them.
absl::StatusOr<Entries> Arrange(absl::Span<const ZipPart> parts,
                                const std::string& folder) {
  Entries entries;
  std::set<std::string> names;
  for (const auto& [manifest, cut, wanted] : parts) {
    for (const v1::Library& library : manifest.summary().libraries()) {
      if (!wanted.empty() && !std::ranges::count(wanted, library.name())) {
        continue;
      }
      ASSIGN_OR_RETURN(const Cut unit, LibraryUnit(manifest, cut, library));
      // Without kernels for these GPUs it would only break the program's own.
      const auto is_code = [](const CutEntry& entry) {
        return RoleOf(entry.path) == Role::kCode;
      };
      if (!library.kernels_path().empty() &&
          std::ranges::none_of(unit.entries, is_code)) {
        continue;
      }
      if (!names.insert(library.name()).second) {
        return absl::FailedPreconditionError(absl::StrCat(
            "the artifact holds several builds of ", library.name(),
            ", and the program's folder has room for one; take the plain "
            "layout"));
      }
      if (!unit.entries.empty()) AddUnder(folder, unit, entries);
    }
  }
  if (entries.empty()) {
    return absl::FailedPreconditionError(
        "the artifact has no library or Tensile folder to lay out; take the "
        "plain layout");
  }
  return entries;
}

Entries SideBySide(absl::Span<const ZipPart> parts) {
  Entries entries;
  for (const ZipPart& part : parts) {
    AddUnder(parts.size() == 1 ? "" : part.manifest.summary().name(), part.cut,
             entries);
  }
  return entries;
}

std::string NoteText(absl::Span<const ZipPart> parts,
                     const std::optional<gpu::ProgramRelease>& release,
                     const ZipOptions& options) {
  std::vector<std::string> lines;
  for (const ZipPart& part : parts) {
    const v1::ArtifactSummary& build = part.manifest.summary();
    lines.push_back(absl::StrCat(build.name(), " ", build.version(),
                                 " (artifact ", ShortId(build.id()), ")"));
    if (build.os().empty()) {
      lines.push_back(absl::StrCat(
          "These are kernels alone, for ROCm ", build.needs().rocm_version(),
          ". The program's own library must have code for your GPU too."));
    }
  }
  lines.emplace_back();
  if (release) {
    lines.push_back(
        absl::StrCat("1. Close the program, and keep a copy of its ",
                     release->folder, " folder."));
    lines.push_back(absl::StrCat("2. Unpack this zip into ", release->home,
                                 ", and let it replace files."));
  } else {
    lines.emplace_back(
        "1. Close the program, find its own copy of each library, and keep a "
        "copy of that folder.");
    lines.emplace_back(
        "2. Put these files in their place. Kernels go into NAME/library, "
        "beside the library NAME.");
  }
  lines.emplace_back();
  lines.emplace_back(
      "A library and its kernels are one build: replace both or neither.");
  if (release && !release->first.empty()) {
    lines.push_back(absl::StrCat("This zip is laid out for ", release->Label(),
                                 ". An update replaces its files."));
  }
  for (const std::string& line : options.notes) {
    lines.push_back(Printable(line));
  }
  lines.emplace_back();
  return absl::StrJoin(
      lines, (release ? release->os : options.os) == "linux" ? "\n" : "\r\n");
}

absl::StatusOr<Cut> ContentOf(absl::Span<const ZipPart> parts,
                              const ZipOptions& options) {
  const auto release = ReleaseOf(options, parts.front().manifest.summary());
  ASSIGN_OR_RETURN(Entries entries, release ? Arrange(parts, release->folder)
                                            : SideBySide(parts));
  if (release || options.always_note) {
    // It takes the place of the note of a zip that was uploaded again.
    CutEntry& entry = entries[std::string(kNoteName)];
    const std::string note = NoteText(parts, release, options);
    if (entry.kind != Kind::kFolder) {
      entry = {.path = std::string(kNoteName),
               .mode = 0644,
               .size = note.size(),
               .patches = {{0, note}}};
    }
  }
  Cut content;
  for (auto& [path, entry] : entries) {
    content.entries.push_back(std::move(entry));
  }
  return content;
}

// Adds `entry`, whose content if it is a file is under `tree`.
bool AddEntry(zip_t* zip, const CutEntry& entry, const Path& tree) {
  const char* name = entry.path.c_str();
  zip_int64_t index = -1;
  uint32_t mode = entry.mode;
  if (entry.kind == Kind::kFolder) {
    index = zip_dir_add(zip, name, ZIP_FL_ENC_UTF_8);
    mode |= UnixTypeBits(FileType::kFolder);
  } else {
    const bool is_link = entry.kind == Kind::kLink;
    mode |= is_link ? UnixTypeBits(FileType::kLink) | 0777
                    : UnixTypeBits(FileType::kRegular);
    zip_source_t* content =
        is_link ? zip_source_buffer(zip, entry.link_target.data(),
                                    entry.link_target.size(), 0)
                : zip_source_file(
                      zip, NameForLibraries(tree / entry.path).c_str(), 0, -1);
    if (content == nullptr) return false;
    index = zip_file_add(zip, name, content, ZIP_FL_ENC_UTF_8);
    if (index < 0) zip_source_free(content);
    if (index >= 0 && !is_link) {
      zip_set_file_compression(zip, index, ZIP_CM_DEFLATE, kDeflateLevel);
    }
  }
  return index >= 0 &&
         zip_file_set_dostime(zip, index, kDosTime, kDosDate, 0) == 0 &&
         zip_file_set_external_attributes(zip, index, 0, ZIP_OPSYS_UNIX,
                                          mode << 16) == 0;
}

absl::Status PackTree(const Cut& cut, const Path& tree, const Path& file) {
  int code = 0;
  std::unique_ptr<zip_t, decltype(&zip_discard)> zip(
      zip_open(NameForLibraries(file).c_str(), ZIP_CREATE | ZIP_EXCL, &code),
      zip_discard);
  if (zip == nullptr) {
    zip_error_t error;
    zip_error_init_with_code(&error, code);
    const absl::Cleanup release = [&] { zip_error_fini(&error); };
    return absl::InternalError(
        absl::StrCat("cannot create the zip: ", zip_error_strerror(&error)));
  }
  const auto add = [&](const CutEntry& entry) {
    return AddEntry(zip.get(), entry, tree);
  };
  if (!std::ranges::all_of(cut.entries, add) || zip_close(zip.get()) != 0) {
    return absl::InternalError(
        absl::StrCat("cannot write the zip: ", zip_strerror(zip.get())));
  }
  std::ignore = zip.release();  // Closing has freed it.
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ZipLayout> ParseZipLayout(absl::string_view name) {
  if (name == "plain") return ZipLayout::kPlain;
  if (name == "hip-sdk") return ZipLayout::kHipSdk;
  if (name == "ollama") return ZipLayout::kOllama;
  return absl::InvalidArgumentError(
      absl::StrCat("there is no layout \"", Printable(name),
                   "\"; use plain, hip-sdk or ollama"));
}

std::string ZipWriterVersion() {
  return absl::StrCat(ReleaseVersion(), " ", ReleaseCommit(), " ",
                      zip_libzip_version(), " ", zlibVersion());
}

absl::StatusOr<PackStats> WriteZip(const Manifest& manifest, const Cut& cut,
                                   PieceSource& source, const Path& file,
                                   const ZipOptions& options) {
  return WriteZip({ZipPart{manifest, cut}}, source, file, options);
}

absl::StatusOr<PackStats> WriteZip(absl::Span<const ZipPart> parts,
                                   PieceSource& source, const Path& file,
                                   const ZipOptions& options) {
  RETURN_IF_ERROR(CheckReplaceable(file, {"PK\3\4", "PK\5\6"}, "a zip"));
  ASSIGN_OR_RETURN(const Cut content, ContentOf(parts, options));
  ASSIGN_OR_RETURN(const Draft draft,
                   Draft::For(file, content, source, options.progress));
  RETURN_IF_ERROR(PackTree(content, draft.tree(), draft.file()));
  return draft.Finish();
}

}  // namespace gfxdepot::artifact
