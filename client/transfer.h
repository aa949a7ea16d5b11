// Whole artifacts to and from a server: upload, import and export.

#ifndef GFXDEPOT_CLIENT_TRANSFER_H_
#define GFXDEPOT_CLIENT_TRANSFER_H_

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "artifact/ingest/ingest.h"
#include "artifact/output/export_file.h"
#include "artifact/signature.h"
#include "client/connection.h"
#include "client/uploader.h"
#include "proto/transfer.pb.h"

namespace gfxdepot::client {

// Ingests one archive into the sink.
using ArchiveReader =
    absl::FunctionRef<absl::StatusOr<artifact::Ingested>(artifact::PieceSink&)>;

// Sends the pieces while they are read, signs and commits. `read` is called
// again if the server has lost some. A dry run, here and below, sends no piece.
absl::StatusOr<v1::UploadReport> UploadArchive(
    Connection& connection, const Destination& destination, ArchiveReader read,
    absl::Span<const artifact::SigningKey> keys);

// Fails unless each artifact passes `screen` and, with any `trusted` keys, one
// of them signed it.
absl::StatusOr<artifact::ExportFile> OpenForImport(
    const Path& path, absl::Span<const artifact::PublicKey> trusted,
    const artifact::Screen& screen);

// Sends the manifest's bytes as they are, so it keeps its id and signatures.
absl::StatusOr<v1::UploadReport> ImportArtifact(
    Connection& connection, const Destination& destination,
    const artifact::SignedManifest& artifact, artifact::PieceSource& source,
    const artifact::Progress& progress = {});

// All artifacts of the channels, then those that are named, each once. A
// channel's come oldest first: between equal versions the later one wins, and
// so it must after an import.
absl::StatusOr<std::vector<artifact::SignedManifest>> ChooseForExport(
    Connection& connection, absl::Span<const std::string> channels,
    absl::Span<const std::string> references);

}  // namespace gfxdepot::client

#endif  // GFXDEPOT_CLIENT_TRANSFER_H_
