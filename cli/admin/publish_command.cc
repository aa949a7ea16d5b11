// upload, and export and import for sites with no network between them.

#include <utility>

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
#include "client/publish.h"
#include "os/this_process.h"
#include "proto/transfer.pb.h"

namespace gfxdepot::cli {
namespace {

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
  client::Destination Where() const {
    return {channel_, change_.Options(), no_rollout_};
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
  std::string channel_ = "stable";
  bool no_rollout_ = false;
  ChangeFlags change_;
};

class Upload : public PublishCommand {
  void DeclareOwn(Flags& flags) override {
    flags.push_back(
        Argument("path", &path_, "An archive, a package or a folder"));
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
    bool has_read = false;
    const auto read = [&](artifact::PieceSink& sink) {
      if (!std::exchange(has_read, true)) return Read(sink, output);
      Output::Note("the server has lost some pieces; reading the upload again");
      return artifact::Ingest(path_, options_, sink);
    };
    ASSIGN_OR_RETURN(const v1::UploadReport report,
                     client::UploadArchive(server, Where(), read, keys));
    output.Answer(report);
    RETURN_IF_ERROR(Print(report, output));
    return ExitCode::kDone;
  }

  // The problems of an archive that cannot be published are the answer.
  absl::StatusOr<artifact::Ingested> Read(artifact::PieceSink& sink,
                                          Output& output) const {
    const bool dry_run = Where().options.validate_only();
    auto ingested =
        ReadArchive(dry_run ? "Reading" : "Uploading", path_, options_, sink);
    if (ingested.ok() && !ingested->manifest) {
      v1::UploadReport refused;
      *refused.mutable_artifact() = ingested->summary;
      output.Answer(refused);
    }
    return ingested;
  }

  std::string path_;
  artifact::IngestOptions options_;
  std::vector<std::string> key_files_;
};

class Import : public PublishCommand {
  void DeclareOwn(Flags& flags) override {
    flags.push_back(
        Argument("file", &path_, "A file that `gfxdepot export` wrote"));
    flags.push_back({"--trust-key", &key_files_,
                     "Import nothing unless one of these keys signed each "
                     "artifact",
                     "PEM"});
  }

  absl::StatusOr<ExitCode> RunWith(client::Connection& server,
                                   Output& output) override {
    ASSIGN_OR_RETURN(const auto keys, artifact::LoadPublicKeys(key_files_));
    ASSIGN_OR_RETURN(auto file, client::OpenForImport(path_, keys));
    v1::ImportReport report;
    absl::Status refused;
    for (const artifact::SignedManifest& artifact : file.artifacts()) {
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

  absl::StatusOr<v1::UploadReport> Send(
      client::Connection& server, artifact::ExportFile& file,
      const artifact::SignedManifest& artifact) const {
    ProgressMeter meter("Importing " + artifact.manifest.summary().name());
    return client::ImportArtifact(server, Where(), artifact, file,
                                  meter.callback());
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
    if (channels_.empty() && references_.empty()) {
      return absl::InvalidArgumentError(
          "name the artifacts to export, or give --all-of CHANNEL");
    }
    ASSIGN_OR_RETURN(const auto artifacts,
                     client::ChooseForExport(server, channels_, references_));
    v1::ExportReport report;
    Table table = {{"ARTIFACT", "FOR", "SIGNATURES"}};
    for (const auto& [manifest, signatures] : artifacts) {
      const auto& summary = *report.add_artifacts() = manifest.summary();
      table.push_back({BuildLabel(summary), PlatformOf(summary),
                       absl::StrCat(signatures.size())});
    }
    {
      client::Downloader downloader(server);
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
