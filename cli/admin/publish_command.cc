// upload, and export and import for sites with no network between them.

#include <malloc.h>

#include <algorithm>
#include <memory>

#include "absl/strings/str_cat.h"
#include "artifact/output/export_file.h"
#include "artifact/signature.h"
#include "base/text.h"
#include "cli/admin/admin_call.h"
#include "cli/ingest_flags.h"
#include "cli/progress.h"
#include "cli/reading.h"
#include "cli/words.h"
#include "client/download.h"
#include "client/uploader.h"
#include "proto/transfer.pb.h"

namespace gfxdepot::cli {
namespace {

using artifact::SignedManifest;
using client::Uploader;

// Buffers of megabytes pass from thread to thread. In one heap that keeps them,
// each is used again, not given back to the kernel and cleared anew.
void TuneHeapForLargeBuffers() {
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
}

// The base of the commands that put artifacts in a channel.
class PublishCommand : public AdminCommand {
 public:
  void Declare(Flags& flags) final {
    AdminCommand::Declare(flags);
    flags.push_back(
        {"--channel", &channel_, "The channel to publish to", "NAME"});
    flags.push_back(
        {"--no-rollout", &no_rollout_, "Offer it to all hosts at once"});
    change_.Declare(flags);
  }

 protected:
  // Null in a dry run.
  absl::StatusOr<std::unique_ptr<Uploader>> Start(
      client::Connection& server) const {
    if (change_.dry_run()) return nullptr;
    return Uploader::Start(server, Publication());
  }

  absl::StatusOr<v1::UploadReport> Commit(
      client::Connection& server, Uploader* uploader,
      const SignedManifest& artifact,
      const Uploader::Resupply& resupply) const {
    ASSIGN_OR_RETURN(
        const v1::CommitArtifactResponse response,
        uploader == nullptr
            ? client::PreviewUpload(server, artifact, Publication())
            : uploader->Commit(artifact, resupply));
    v1::UploadReport report;
    *report.mutable_artifact() = artifact.manifest.summary();
    *report.mutable_change() = response.change();
    report.set_channel(channel_);
    report.set_created(response.created());
    if (uploader != nullptr) {
      report.set_uploaded_bytes(uploader->uploaded_bytes());
    }
    return report;
  }

  absl::Status Print(const v1::UploadReport& report,
                     const Output& output) const {
    const v1::ArtifactSummary& artifact = report.artifact();
    output.Line(absl::StrCat(BuildLabel(artifact), ": ", PlatformOf(artifact),
                             ", ", FormatBytes(artifact.size()), " in ",
                             Count(artifact.file_count(), "file")));
    output.Line("Targets: " + TargetIds(artifact.targets()));
    return change_.Report(
        report.change(),
        absl::StrCat(report.created() ? "Published to "
                                      : "The server had it already; it is in ",
                     channel_, ". Sent ", FormatBytes(report.uploaded_bytes()),
                     "."),
        output);
  }

 private:
  client::Publication Publication() const {
    return {channel_, change_.Options(), no_rollout_};
  }

  std::string channel_ = "stable";
  bool no_rollout_ = false;
  ChangeFlags change_;
};

class Upload : public PublishCommand {
  void DeclareOwn(Flags& flags) override {
    flags.push_back({.name = "path",
                     .target = &path_,
                     .help = "An archive, a package or a folder",
                     .required = true});
    DeclareIngestFlags(flags, options_);
    flags.push_back({"--sign-key", &key_files_,
                     "Sign it with this Ed25519 key; may be repeated", "PEM"});
  }

  absl::StatusOr<ExitCode> RunWith(client::Connection& server,
                                   Output& output) override {
    TuneHeapForLargeBuffers();
    std::vector<artifact::SigningKey> keys;
    for (const std::string& file : key_files_) {
      ASSIGN_OR_RETURN(auto key, artifact::LoadSigningKey(file));
      keys.push_back(std::move(key));
    }
    ASSIGN_OR_RETURN(const std::unique_ptr<Uploader> uploader, Start(server));
    artifact::DiscardingSink nowhere;
    ASSIGN_OR_RETURN(
        const artifact::Ingested ingested,
        uploader == nullptr
            ? ReadArchive("Reading", path_, options_, nowhere)
            : ReadArchive("Uploading", path_, options_, *uploader));
    if (!ingested.manifest) {
      v1::UploadReport refused;
      *refused.mutable_artifact() = ingested.summary;
      output.Answer(refused);
    }
    RETURN_IF_ERROR(artifact::CheckPublishable(ingested.summary));

    SignedManifest artifact = {*ingested.manifest, {}};
    for (const artifact::SigningKey& key : keys) {
      artifact.signatures.push_back(key.Sign(artifact.manifest.id()));
    }
    const auto read_again = [&] {
      Output::Note("the server has lost some pieces; reading the upload again");
      return artifact::Ingest(path_, options_, *uploader).status();
    };
    ASSIGN_OR_RETURN(const v1::UploadReport report,
                     Commit(server, uploader.get(), artifact, read_again));
    output.Answer(report);
    RETURN_IF_ERROR(Print(report, output));
    return ExitCode::kDone;
  }

  std::string path_;
  artifact::IngestOptions options_;
  std::vector<std::string> key_files_;
};

class Import : public PublishCommand {
  void DeclareOwn(Flags& flags) override {
    flags.push_back({.name = "file",
                     .target = &path_,
                     .help = "A file that `gfxdepot export` wrote",
                     .required = true});
    flags.push_back({"--trust-key", &key_files_,
                     "Import nothing unless one of these keys signed each "
                     "artifact",
                     "PEM"});
  }

  absl::StatusOr<ExitCode> RunWith(client::Connection& server,
                                   Output& output) override {
    ASSIGN_OR_RETURN(const auto keys, artifact::LoadPublicKeys(key_files_));
    ASSIGN_OR_RETURN(auto file, artifact::ExportFile::Open(path_));
    for (const auto& [manifest, signatures] : file.artifacts()) {
      if (keys.empty()) break;
      RETURN_IF_ERROR(
          Annotate(artifact::CheckTrusted(manifest.id(), signatures, keys),
                   BuildLabel(manifest.summary())));
    }
    v1::ImportReport report;
    absl::Status refused;
    for (const SignedManifest& artifact : file.artifacts()) {
      ASSIGN_OR_RETURN(v1::UploadReport upload, Send(server, file, artifact));
      if (!report.uploads().empty()) output.Line();
      refused.Update(
          Annotate(Print(upload, output), BuildLabel(upload.artifact())));
      report.set_uploaded_bytes(report.uploaded_bytes() +
                                upload.uploaded_bytes());
      *report.add_uploads() = std::move(upload);
    }
    output.Answer(report);
    RETURN_IF_ERROR(refused);
    return ExitCode::kDone;
  }

  absl::StatusOr<v1::UploadReport> Send(client::Connection& server,
                                        artifact::ExportFile& file,
                                        const SignedManifest& artifact) const {
    ASSIGN_OR_RETURN(const std::unique_ptr<Uploader> uploader, Start(server));
    if (uploader != nullptr) {
      ProgressMeter meter("Importing " + artifact.manifest.summary().name());
      RETURN_IF_ERROR(uploader->PutFrom(file, artifact.manifest.pieces(),
                                        meter.callback()));
    }
    return Commit(server, uploader.get(), artifact, [&] {
      return uploader->PutFrom(file, artifact.manifest.pieces());
    });
  }

  std::string path_;
  std::vector<std::string> key_files_;
};

class Export : public AdminCommand {
  void DeclareOwn(Flags& flags) override {
    flags.push_back({"artifacts", &references_,
                     "Ids, NAME=VERSION, or names that only one artifact has"});
    flags.push_back({"--all-of", &channels_,
                     "Add every artifact of this channel", "CHANNEL"});
    flags.push_back({.name = "-o,--output",
                     .target = &file_,
                     .help = "The file to write",
                     .value_name = "FILE",
                     .required = true});
  }

  absl::StatusOr<ExitCode> RunWith(client::Connection& server,
                                   Output& output) override {
    ASSIGN_OR_RETURN(const std::vector<std::string> ids, Choose(server));
    client::Downloader downloader(server);
    std::vector<SignedManifest> artifacts;
    v1::ExportReport report;
    Table table = {{"ARTIFACT", "FOR", "SIGNATURES"}};
    for (const std::string& hex : ids) {
      ASSIGN_OR_RETURN(const Digest id, Digest::FromHex(hex));
      ASSIGN_OR_RETURN(SignedManifest artifact, downloader.GetManifest(id));
      const auto& summary = *report.add_artifacts() =
          artifact.manifest.summary();
      table.push_back({BuildLabel(summary), PlatformOf(summary),
                       absl::StrCat(artifact.signatures.size())});
      artifacts.push_back(std::move(artifact));
    }
    {
      ProgressMeter meter("Exporting");
      ASSIGN_OR_RETURN(const uint64_t size,
                       artifact::WriteExportFile(artifacts, downloader, file_,
                                                 meter.callback()));
      report.set_file_bytes(size);
    }
    output.Answer(report);
    output.Print(table);
    output.Line(absl::StrCat("Wrote ", FormatBytes(report.file_bytes()), " to ",
                             file_, "."));
    return ExitCode::kDone;
  }

  // A channel's come oldest first: between equal versions the later one wins,
  // and so it must after an import.
  absl::StatusOr<std::vector<std::string>> Choose(
      client::Connection& server) const {
    std::vector<std::string> ids;
    const auto add = [&ids](const v1::Artifact& artifact) {
      const std::string& id = artifact.summary().id();
      if (std::ranges::count(ids, id) == 0) ids.push_back(id);
    };
    for (const std::string& channel : channels_) {
      v1::ListArtifactsRequest request;
      request.set_channel(channel);
      ASSIGN_OR_RETURN(const auto list,
                       server.List<v1::ListArtifactsResponse>(request));
      if (list.artifacts().empty()) {
        return absl::NotFoundError(absl::StrCat(
            "the channel ", channel, " holds nothing; see `channel list`"));
      }
      std::for_each(list.artifacts().rbegin(), list.artifacts().rend(), add);
    }
    for (const std::string& reference : references_) {
      v1::GetArtifactRequest request;
      request.set_artifact(reference);
      ASSIGN_OR_RETURN(const auto artifact, server.Call<v1::Artifact>(request));
      add(artifact);
    }
    if (!ids.empty()) return ids;
    return absl::InvalidArgumentError(
        "name the artifacts to export, or give --all-of CHANNEL");
  }

  std::vector<std::string> references_;
  std::vector<std::string> channels_;
  std::string file_;
};

const Registration<Upload> kUpload(
    "upload", "Publish an archive or a folder to a channel");
const Registration<Import> kImport(
    "import", "Publish the artifacts of a file that export wrote");
const Registration<Export> kExport(
    "export", "Write artifacts and their signatures to one file");

}  // namespace
}  // namespace gfxdepot::cli
