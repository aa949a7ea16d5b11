#include "client/transfer.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/download.h"
#include "policy/phrases.h"

namespace gfxdepot::client {
namespace {

using artifact::SignedManifest;

// Null in a dry run.
absl::StatusOr<std::unique_ptr<Uploader>> Start(
    Connection& connection, const Destination& destination) {
  if (destination.options.validate_only()) return nullptr;
  return Uploader::Start(connection, destination);
}

absl::StatusOr<v1::UploadReport> Commit(Connection& connection,
                                        const Destination& destination,
                                        Uploader* uploader,
                                        const SignedManifest& artifact,
                                        const Uploader::Resupply& resupply) {
  ASSIGN_OR_RETURN(const v1::CommitArtifactResponse response,
                   uploader == nullptr
                       ? PreviewUpload(connection, artifact, destination)
                       : uploader->Commit(artifact, resupply));
  v1::UploadReport report;
  *report.mutable_artifact() = artifact.manifest.summary();
  *report.mutable_change() = response.change();
  report.set_channel(destination.channel);
  report.set_created(response.created());
  if (uploader != nullptr) {
    report.set_uploaded_bytes(uploader->uploaded_bytes());
  }
  return report;
}

absl::StatusOr<std::vector<std::string>> FindIds(
    Connection& connection, absl::Span<const std::string> channels,
    absl::Span<const std::string> references) {
  std::vector<std::string> ids;
  const auto add = [&ids](const v1::Artifact& artifact) {
    const std::string& id = artifact.summary().id();
    if (std::ranges::count(ids, id) == 0) ids.push_back(id);
  };
  for (const std::string& channel : channels) {
    v1::ListArtifactsRequest request;
    request.set_channel(channel);
    ASSIGN_OR_RETURN(const auto list,
                     connection.List<v1::ListArtifactsResponse>(request));
    if (list.artifacts().empty()) {
      return absl::NotFoundError(absl::StrCat(
          "the channel ", channel, " holds nothing; see `channel list`"));
    }
    std::for_each(list.artifacts().rbegin(), list.artifacts().rend(), add);
  }
  for (const std::string& reference : references) {
    v1::GetArtifactRequest request;
    request.set_artifact(reference);
    ASSIGN_OR_RETURN(const auto artifact,
                     connection.Call<v1::Artifact>(request));
    add(artifact);
  }
  return ids;
}

}  // namespace

absl::StatusOr<v1::UploadReport> UploadArchive(
    Connection& connection, const Destination& destination, ArchiveReader read,
    absl::Span<const artifact::SigningKey> keys) {
  ASSIGN_OR_RETURN(const auto uploader, Start(connection, destination));
  artifact::DiscardingSink nowhere;
  ASSIGN_OR_RETURN(const artifact::Ingested ingested,
                   uploader == nullptr ? read(nowhere) : read(*uploader));
  RETURN_IF_ERROR(artifact::CheckPublishable(ingested.summary));
  SignedManifest artifact = {*ingested.manifest, {}};
  for (const artifact::SigningKey& key : keys) {
    artifact.signatures.push_back(key.Sign(artifact.manifest.id()));
  }
  return Commit(connection, destination, uploader.get(), artifact,
                [&] { return read(*uploader).status(); });
}

absl::StatusOr<artifact::ExportFile> OpenForImport(
    const Path& path, absl::Span<const artifact::PublicKey> trusted) {
  ASSIGN_OR_RETURN(auto file, artifact::ExportFile::Open(path));
  if (trusted.empty()) return file;
  for (const auto& [manifest, signatures] : file.artifacts()) {
    RETURN_IF_ERROR(
        Annotate(artifact::CheckTrusted(manifest.id(), signatures, trusted),
                 policy::BuildLabel(manifest.summary())));
  }
  return file;
}

absl::StatusOr<v1::UploadReport> ImportArtifact(
    Connection& connection, const Destination& destination,
    const SignedManifest& artifact, artifact::PieceSource& source,
    const artifact::Progress& progress) {
  ASSIGN_OR_RETURN(const auto uploader, Start(connection, destination));
  const std::vector<artifact::Piece>& pieces = artifact.manifest.pieces();
  if (uploader != nullptr) {
    RETURN_IF_ERROR(uploader->PutFrom(source, pieces, progress));
  }
  return Commit(connection, destination, uploader.get(), artifact,
                [&] { return uploader->PutFrom(source, pieces); });
}

absl::StatusOr<std::vector<SignedManifest>> ChooseForExport(
    Connection& connection, absl::Span<const std::string> channels,
    absl::Span<const std::string> references) {
  ASSIGN_OR_RETURN(const auto ids, FindIds(connection, channels, references));
  std::vector<SignedManifest> artifacts;
  for (const std::string& hex : ids) {
    ASSIGN_OR_RETURN(const Digest id, Digest::FromHex(hex));
    ASSIGN_OR_RETURN(auto artifact, Downloader(connection).GetManifest(id));
    artifacts.push_back(std::move(artifact));
  }
  return artifacts;
}

}  // namespace gfxdepot::client
