#include "artifact/output/export_file.h"

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "artifact/formats/bytes.h"
#include "artifact/output/replace.h"
#include "artifact/scratch.h"
#include "artifact/signature.h"
#include "base/compression.h"
#include "base/status.h"

namespace gfxdepot::artifact {
namespace {

constexpr absl::string_view kMagic = "gfxdepot export\n";
constexpr uint32_t kFormat = 1;
constexpr size_t kLargestFrame = 2 * kMaxPieceSize;

enum class RecordKind : uint32_t { kManifest = 1, kSignature, kPiece, kEnd };

// Then come a digest and `size` bytes.
struct RecordHeader {
  RecordKind kind;
  uint32_t size;
};

template <typename T>
absl::string_view BytesOf(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

absl::Status Damaged(absl::string_view why) {
  return WithReason(absl::DataLossError(why), "DAMAGED_EXPORT");
}

absl::Status CheckStart(Bytes& bytes) {
  ASSIGN_OR_RETURN(const std::string magic, bytes.ReadUpTo(0, kMagic.size()));
  if (magic != kMagic) {
    return Damaged(
        "it is not a file from `gfxdepot export`; for a library's archive use "
        "`gfxdepot upload`");
  }
  ASSIGN_OR_RETURN(const auto format, bytes.Get<uint32_t>(kMagic.size()));
  if (format == kFormat) return absl::OkStatus();
  return WithReason(absl::FailedPreconditionError(absl::StrCat(
                        "it has format ", format, ", and this release reads ",
                        kFormat, "; upgrade gfxdepot")),
                    "NEWER_FORMAT");
}

absl::Status AddArtifact(const Digest& id, absl::string_view frame,
                         std::vector<SignedManifest>& artifacts) {
  std::string buffer;
  ASSIGN_OR_RETURN(const absl::string_view bytes,
                   DecompressVerified(frame, id, kMaxManifestSize, buffer));
  ASSIGN_OR_RETURN(Manifest manifest, Manifest::Parse(std::string(bytes)));
  artifacts.push_back({std::move(manifest), {}});
  return absl::OkStatus();
}

absl::Status AddSignature(const Digest& id, const std::string& bytes,
                          std::vector<SignedManifest>& artifacts) {
  v1::Signature signature;
  if (artifacts.empty() || artifacts.back().manifest.id() != id ||
      !signature.ParseFromString(bytes)) {
    return Damaged("a signature is damaged");
  }
  RETURN_IF_ERROR(CheckSignature(id, signature));
  artifacts.back().signatures.push_back(std::move(signature));
  return absl::OkStatus();
}

// Of the ids and the signatures, so that none can go missing unnoticed.
Digest ListDigest(absl::Span<const SignedManifest> artifacts) {
  std::string list;
  for (const auto& [manifest, signatures] : artifacts) {
    absl::StrAppend(&list, manifest.id().view());
    for (const v1::Signature& one : signatures) list += one.signature();
  }
  return Digest::Of(list);
}

}  // namespace

absl::StatusOr<uint64_t> WriteExportFile(
    absl::Span<const SignedManifest> artifacts, PieceSource& source,
    const Path& file, const Progress& progress) {
  RETURN_IF_ERROR(CheckReplaceable(file, {kMagic}, "an export file"));
  absl::flat_hash_set<Digest> missing;
  std::vector<std::vector<Digest>> wanted;
  uint64_t total = 0;
  for (const SignedManifest& artifact : artifacts) {
    wanted.emplace_back();
    for (const Piece& piece : artifact.manifest.pieces()) {
      if (!missing.insert(piece.digest).second) continue;
      wanted.back().push_back(piece.digest);
      total += piece.size;
    }
  }
  ASSIGN_OR_RETURN(const TempFolder drafts, DraftFolderFor(file));
  ASSIGN_OR_RETURN(const File draft,
                   File::Open(drafts.path() / "export", OpenMode::kCreate));
  RETURN_IF_ERROR(draft.WriteAt(0, absl::StrCat(kMagic, BytesOf(kFormat))));
  uint64_t size = kMagic.size() + sizeof kFormat;
  const auto append = [&](RecordKind kind, const Digest& digest,
                          absl::string_view content) {
    const RecordHeader header{kind, static_cast<uint32_t>(content.size())};
    const std::string record =
        absl::StrCat(BytesOf(header), digest.view(), content);
    return draft.WriteAt(std::exchange(size, size + record.size()), record);
  };
  std::string buffer;
  uint64_t done = 0;
  const auto take = [&](const Digest& digest, const std::string& frame) {
    ASSIGN_OR_RETURN(const absl::string_view content,
                     DecompressVerified(frame, digest, kMaxPieceSize, buffer));
    missing.erase(digest);
    done += content.size();
    if (progress) progress(done, total);
    return append(RecordKind::kPiece, digest, frame);
  };
  for (size_t i = 0; i < artifacts.size(); ++i) {
    const auto& [manifest, signatures] = artifacts[i];
    RETURN_IF_ERROR(append(RecordKind::kManifest, manifest.id(),
                           Compress(manifest.bytes())));
    for (const v1::Signature& signature : signatures) {
      RETURN_IF_ERROR(append(RecordKind::kSignature, manifest.id(),
                             signature.SerializeAsString()));
    }
    RETURN_IF_ERROR(source.Fetch(wanted[i], take));
  }
  if (!missing.empty()) return absl::DataLossError("a piece was not delivered");
  RETURN_IF_ERROR(append(RecordKind::kEnd, ListDigest(artifacts), ""));
  RETURN_IF_ERROR(draft.Sync());
  RETURN_IF_ERROR(RenameDurably(draft.path(), file));
  return size;
}

absl::StatusOr<ExportFile> ExportFile::Open(const Path& path) {
  ASSIGN_OR_RETURN(File file, File::Open(path, OpenMode::kRead));
  ExportFile opened(std::move(file));
  RETURN_IF_ERROR(Annotate(opened.ReadRecords(), path.string()));
  for (const SignedManifest& artifact : opened.artifacts_) {
    for (const Piece& piece : artifact.manifest.pieces()) {
      if (opened.places_.contains(piece.digest)) continue;
      return Damaged(absl::StrCat(path.string(), " lacks the piece ",
                                  piece.digest.hex(), "; copy it again"));
    }
  }
  return opened;
}

absl::Status ExportFile::ReadRecords() {
  ASSIGN_OR_RETURN(const uint64_t size, file_.Size());
  FileBytes bytes(file_, size);
  RETURN_IF_ERROR(CheckStart(bytes));
  absl::Status truncated = Damaged("it is truncated; copy it again");
  for (uint64_t offset = kMagic.size() + sizeof kFormat;;) {
    const uint64_t start = offset + sizeof(RecordHeader) + Digest::kSize;
    if (start > size) return truncated;
    ASSIGN_OR_RETURN(const auto header, bytes.Get<RecordHeader>(offset));
    ASSIGN_OR_RETURN(const std::string name,
                     bytes.Read(offset + sizeof header, Digest::kSize));
    ASSIGN_OR_RETURN(const Digest digest, Digest::FromBytes(name));
    offset = start + header.size;
    if (offset > size) return truncated;
    if (header.kind == RecordKind::kPiece && header.size <= kLargestFrame) {
      places_.emplace(digest, Place{start, header.size});
    } else if (header.kind == RecordKind::kManifest) {
      ASSIGN_OR_RETURN(const std::string frame, bytes.Read(start, header.size));
      RETURN_IF_ERROR(AddArtifact(digest, frame, artifacts_));
    } else if (header.kind == RecordKind::kSignature) {
      ASSIGN_OR_RETURN(const std::string record,
                       bytes.Read(start, header.size));
      RETURN_IF_ERROR(AddSignature(digest, record, artifacts_));
    } else {
      return header.kind == RecordKind::kEnd && offset == size &&
                     digest == ListDigest(artifacts_)
                 ? absl::OkStatus()
                 : Damaged("it is damaged; copy it again");
    }
  }
}

absl::Status ExportFile::Fetch(absl::Span<const Digest> digests, Take take) {
  for (const Digest& digest : digests) {
    const auto place = places_.find(digest);
    if (place == places_.end()) {
      return absl::NotFoundError(
          absl::StrCat("there is no piece ", digest.hex()));
    }
    std::string frame(place->second.size, '\0');
    RETURN_IF_ERROR(
        file_.ReadAt(place->second.offset, frame.data(), frame.size()));
    RETURN_IF_ERROR(take(digest, std::move(frame)));
  }
  return absl::OkStatus();
}

}  // namespace gfxdepot::artifact
