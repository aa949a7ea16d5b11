#include "client/transfer.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/version.h"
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

// Whether some host could take either.
bool AreRivals(const v1::ArtifactSummary& one,
               const v1::ArtifactSummary& other) {
  return one.os() == other.os() && one.cpu() == other.cpu() &&
         one.needs().hip_major() == other.needs().hip_major() &&
         one.needs().rocm_version() == other.needs().rocm_version() &&
         std::ranges::any_of(one.targets(), [&](const v1::TargetCode& code) {
           return std::ranges::count(other.targets(), code.id(),
                                     &v1::TargetCode::id) > 0;
         });
}

// As UploadReport.outranked_by. The upload stands even if this cannot be asked.
std::string OutrankedBy(Connection& connection, const std::string& channel,
                        const v1::ArtifactSummary& build) {
  v1::ListArtifactsRequest request;
  request.set_name(build.name());
  request.set_channel(channel);
  const auto list =
      connection.List<v1::ListArtifactsResponse>(request).value_or(
          v1::ListArtifactsResponse());
  std::string highest = build.version();
  for (const v1::Artifact& other : list.artifacts()) {
    if (AreRivals(build, other.summary()) &&
        Version(other.summary().version()) > Version(highest)) {
      highest = other.summary().version();
    }
  }
  return highest == build.version() ? "" : highest;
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
  ASSIGN_OR_RETURN(v1::UploadReport report,
                   Commit(connection, destination, uploader.get(), artifact,
                          [&] { return read(*uploader).status(); }));
  *report.mutable_artifact() = ingested.summary;
  report.set_outranked_by(
      OutrankedBy(connection, destination.channel, ingested.summary));
  return report;
}

absl::StatusOr<artifact::ExportFile> OpenForImport(
    const Path& path, absl::Span<const artifact::PublicKey> trusted,
    const artifact::Screen& screen) {
  ASSIGN_OR_RETURN(auto file, artifact::ExportFile::Open(path));
  for (const auto& [manifest, signatures] : file.artifacts()) {
    const std::string label = policy::BuildLabel(manifest.summary());
    if (!trusted.empty()) {
      RETURN_IF_ERROR(Annotate(
          artifact::CheckTrusted(manifest.id(), signatures, trusted), label));
    }
    RETURN_IF_ERROR(Annotate(screen.Check(manifest, file), label));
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
