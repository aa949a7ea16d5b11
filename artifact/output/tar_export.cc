#include "artifact/output/tar_export.h"

#include <archive.h>
#include <archive_entry.h>
#include <re2/re2.h>

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "artifact/formats/names.h"
#include "artifact/output/replace.h"
#include "artifact/paths.h"
#include "base/status.h"
#include "base/text.h"

namespace gfxdepot::artifact {
namespace {

using Kind = CutEntry::Kind;

// Noon on 1 January 2000, as in a zip. Some programs take 0 for "no file".
constexpr time_t kEntryTime = 946728000;

class TarWriter {
 public:
  explicit TarWriter(File file) : file_(std::move(file)) {}

  // GNU's format takes names as bytes, so no locale has a say in them.
  absl::Status Open(TarCompression compression) {
    archive* const tar = tar_.get();
    RETURN_IF_ERROR(Check(archive_write_set_format_gnutar(tar)));
    if (compression == TarCompression::kGzip) {
      RETURN_IF_ERROR(Check(archive_write_add_filter_gzip(tar)));
      RETURN_IF_ERROR(Check(
          archive_write_set_filter_option(tar, "gzip", "timestamp", nullptr)));
    } else if (compression == TarCompression::kZstd) {
      RETURN_IF_ERROR(Check(archive_write_add_filter_zstd(tar)));
    }
    RETURN_IF_ERROR(Check(archive_write_set_bytes_in_last_block(tar, 1)));
    return Check(archive_write_open(tar, this, nullptr, Write, nullptr));
  }

  // A file's content is that of `content`.
  absl::Status Add(const CutEntry& entry, const Path& content) {
    const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> header(
        archive_entry_new(), archive_entry_free);
    archive_entry_copy_pathname(header.get(), entry.path.c_str());
    archive_entry_set_mtime(header.get(), kEntryTime, 0);
    if (entry.kind == Kind::kFolder) {
      archive_entry_set_mode(header.get(), AE_IFDIR | entry.mode);
    } else if (entry.kind == Kind::kLink) {
      archive_entry_set_mode(header.get(), AE_IFLNK | 0777);
      archive_entry_copy_symlink(header.get(), entry.link_target.c_str());
    } else {
      archive_entry_set_mode(header.get(), AE_IFREG | entry.mode);
      return AddFile(header.get(), content);
    }
    return Check(archive_write_header(tar_.get(), header.get()));
  }

  absl::Status Close() { return Check(archive_write_close(tar_.get())); }

 private:
  static la_ssize_t Write(archive* /*tar*/, void* own, const void* data,
                          size_t size) {
    auto& writer = *static_cast<TarWriter*>(own);
    writer.failure_.Update(writer.file_.WriteAt(
        writer.size_, {static_cast<const char*>(data), size}));
    writer.size_ += size;
    return writer.failure_.ok() ? static_cast<la_ssize_t>(size) : -1;
  }

  absl::Status Check(la_ssize_t result) const {
    if (result >= 0 || !failure_.ok()) return failure_;
    return absl::InternalError(absl::StrCat(
        "cannot write the tar: ",
        absl::NullSafeStringView(archive_error_string(tar_.get()))));
  }

  absl::Status AddFile(archive_entry* header, const Path& path) {
    constexpr uint64_t kStep = 1 << 20;
    ASSIGN_OR_RETURN(const File content, File::Open(path, OpenMode::kRead));
    ASSIGN_OR_RETURN(const uint64_t size, content.Size());
    archive_entry_set_size(header, static_cast<la_int64_t>(size));
    RETURN_IF_ERROR(Check(archive_write_header(tar_.get(), header)));
    std::string part;
    for (uint64_t done = 0; done < size; done += part.size()) {
      part.resize(std::min(kStep, size - done));
      RETURN_IF_ERROR(content.ReadAt(done, part.data(), part.size()));
      RETURN_IF_ERROR(
          Check(archive_write_data(tar_.get(), part.data(), part.size())));
    }
    return absl::OkStatus();
  }

  const File file_;
  uint64_t size_ = 0;
  absl::Status failure_;
  // It writes as it is freed, so it must go first.
  const std::unique_ptr<archive, decltype(&archive_write_free)> tar_{
      archive_write_new(), archive_write_free};
};

absl::Status CheckIsTar(const Path& file, TarCompression compression) {
  if (compression == TarCompression::kNone) {
    return CheckReplaceable(file, {"ustar"}, "a tar", /*offset=*/257);
  }
  return CheckReplaceable(file, {"\x1F\x8B", "\x28\xB5\x2F\xFD"},
                          "a compressed tar");
}

// The cut's entries at their places in an image, after the folders above them.
absl::StatusOr<std::vector<CutEntry>> EntriesUnder(absl::string_view top,
                                                   const Cut& cut) {
  std::vector<CutEntry> entries;
  for (absl::string_view path = top; !path.empty(); path = FolderOf(path)) {
    entries.insert(
        entries.begin(),
        {.path = std::string(path), .kind = Kind::kFolder, .mode = 0755});
  }
  for (const CutEntry& entry : cut.entries) {
    entries.push_back({.path = JoinPath(top, entry.path),
                       .kind = entry.kind,
                       .mode = entry.mode,
                       .link_target = entry.link_target});
  }
  for (const CutEntry& entry : entries) {
    if (!absl::StartsWith(NameOf(entry.path), ".wh.")) continue;
    return UnsafePath(entry.path,
                      "would remove a file of the image, as a name that starts "
                      "with .wh. does in a layer; rename it");
  }
  return entries;
}

// Most images have links there, which a layer's folder replaces.
bool HidesSystemFolder(const CutEntry& entry) {
  return entry.path == "bin" || entry.path == "sbin" || entry.path == "lib" ||
         entry.path == "lib64";
}

absl::Status Pack(const std::vector<CutEntry>& entries, absl::string_view top,
                  TarCompression compression, const Draft& draft) {
  ASSIGN_OR_RETURN(File file, File::Open(draft.file(), OpenMode::kCreate));
  TarWriter writer(std::move(file));
  RETURN_IF_ERROR(writer.Open(compression));
  for (const CutEntry& entry : entries) {
    RETURN_IF_ERROR(writer.Add(
        entry,
        draft.tree() / absl::StripPrefix(entry.path, JoinPath(top, ""))));
  }
  return writer.Close();
}

}  // namespace

absl::StatusOr<std::optional<TarCompression>> TarCompressionOf(
    absl::string_view file) {
  static const RE2& form =
      *new RE2(R"(\.(tar|tar\.[a-z][a-z0-9]{1,3}|t[gx]z|tzst|tbz2?)$)");
  std::string ending;
  if (!RE2::PartialMatch(absl::AsciiStrToLower(file), form, &ending)) {
    return std::nullopt;
  }
  if (ending == "tar") return TarCompression::kNone;
  if (ending == "tar.gz" || ending == "tgz") return TarCompression::kGzip;
  if (ending == "tar.zst" || ending == "tzst") return TarCompression::kZstd;
  return absl::InvalidArgumentError(
      absl::StrCat("an image's layer cannot be a .", ending,
                   "; name a .tar, a .tar.gz or a .tar.zst"));
}

absl::StatusOr<std::string> ParsePrefix(absl::string_view text) {
  const absl::StatusOr<std::string> clean = CleanPath(absl::StrCat("./", text));
  if (clean.ok() && Printable(text) == text &&
      text.find_first_of(":;$") == absl::string_view::npos) {
    return "/" + *clean;
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "\"", Printable(text),
      "\" cannot be a prefix; give a folder such as /opt/rocm, without \"..\" "
      "or a sign that splits a library path"));
}

std::string DefaultPrefix(const Manifest& manifest) {
  const auto is_of_package = [](const v1::FileEntry& entry) {
    const std::string& path = entry.path();
    return !FolderOf(path).empty() || path == "usr" || path == "opt" ||
           path == "etc";
  };
  return std::ranges::all_of(manifest.data().files(), is_of_package)
             ? "/"
             : "/opt/" + manifest.summary().name();
}

absl::StatusOr<PackStats> WriteTar(const Cut& cut, PieceSource& source,
                                   const Path& file,
                                   const TarOptions& options) {
  RETURN_IF_ERROR(CheckIsTar(file, options.compression));
  const absl::string_view top = absl::StripPrefix(options.prefix, "/");
  ASSIGN_OR_RETURN(const auto entries, EntriesUnder(top, cut));
  ASSIGN_OR_RETURN(const Draft draft,
                   Draft::For(file, cut, source, options.progress));
  if (options.on_tree) RETURN_IF_ERROR(options.on_tree(draft.tree()));
  RETURN_IF_ERROR(Pack(entries, top, options.compression, draft));
  ASSIGN_OR_RETURN(PackStats stats, draft.Finish());
  const auto hiding = std::ranges::find_if(entries, HidesSystemFolder);
  if (hiding != entries.end()) {
    stats.notes.push_back(absl::StrCat(
        "As a layer, it would hide an image's own /", hiding->path,
        " where that is a link, as it mostly is. --prefix /usr avoids that."));
  }
  return stats;
}

}  // namespace gfxdepot::artifact
