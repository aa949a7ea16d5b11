// upload, and export and import for sites with no network between them.

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "artifact/output/export_file.h"
#include "artifact/signature.h"
#include "base/text.h"
#include "cli/admin/admin_call.h"
#include "cli/progress.h"
#include "cli/reading.h"
#include "cli/server_flags.h"
#include "cli/words.h"
#include "client/download.h"
#include "client/transfer.h"
#include "os/this_process.h"
#include "proto/transfer.pb.h"

namespace gfxdepot::cli {
namespace {

// Of the commands that put artifacts in a channel.
class PublishFlags {
 public:
  explicit PublishFlags(Flags& flags) : change_(flags) {
    flags.Add("--channel", &channel_, "The channel to publish to", "NAME");
    flags.Add("--no-rollout", &no_rollout_, "Offer it to all hosts at once");
  }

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

// The problems of an archive that cannot be published are the answer.
absl::StatusOr<artifact::Ingested> Read(
    absl::Span<const artifact::Source> sources,
    const artifact::IngestOptions& options, bool dry_run,
    artifact::PieceSink& sink, Output& output) {
  auto ingested =
      ReadArchives(dry_run ? "Reading" : "Uploading", sources, options, sink);
  if (ingested.ok()) NoteOmissions(ingested->summary);
  if (ingested.ok() && !ingested->manifest) {
    v1::UploadReport refused;
    *refused.mutable_artifact() = ingested->summary;
    output.Answer(refused);
  }
  return ingested;
}

// What lies between its BEGIN and END lines.
std::string BodyOf(const artifact::SigningKey& key) {
  const std::vector<std::string> lines = absl::StrSplit(key.Pem(), '\n');
  return lines[1];
}

absl::StatusOr<ExitCode> Upload(Flags& flags, Output& output) {
  artifact::IngestOptions options;
  std::vector<std::string> key_files;
  ArchiveFlags archives(flags);
  AddIngestFlags(flags, options);
  flags.Add("--sign-key", &key_files,
            "Sign it with this Ed25519 key; may be repeated", "PEM");
  PublishFlags publish(flags);
  ServerFlags server_flags(flags);
  RETURN_IF_ERROR(flags.Parse());
  ASSIGN_OR_RETURN(const auto connecting, server_flags.Options());
  client::Connection server(connecting);
  options.screen.own_secrets = {connecting.token};
  TuneHeapForLargeBuffers();
  std::vector<artifact::SigningKey> keys;
  for (const std::string& file : key_files) {
    ASSIGN_OR_RETURN(auto key, artifact::LoadSigningKey(file));
    options.screen.own_secrets.push_back(BodyOf(key));
    keys.push_back(std::move(key));
  }
  const client::Destination where = publish.Where();
  // They are downloaded only once the server has agreed to an upload.
  std::vector<artifact::Source> sources;
  const auto read =
      [&](artifact::PieceSink& sink) -> absl::StatusOr<artifact::Ingested> {
    if (!sources.empty()) {
      Output::Note("the server has lost some pieces; reading the upload again");
      return artifact::Ingest(sources, options, sink);
    }
    ASSIGN_OR_RETURN(sources, archives.Obtain(server_flags.settings()));
    return Read(sources, options, where.options.validate_only(), sink, output);
  };
  ASSIGN_OR_RETURN(const v1::UploadReport report,
                   client::UploadArchive(server, where, read, keys));
  output.Answer(report);
  RETURN_IF_ERROR(publish.Print(report, output));
  if (!report.outranked_by().empty()) {
    Output::Note(absl::StrCat(
        "warning: version ", report.artifact().version(), " sorts below ",
        report.outranked_by(), ", which ", where.channel,
        " holds already, so hosts that both fit will not take it; upload it "
        "with a higher --version, or withdraw or pin one"));
  }
  return ExitCode::kDone;
}

absl::StatusOr<v1::UploadReport> Send(
    client::Connection& server, const client::Destination& where,
    artifact::ExportFile& file, const artifact::SignedManifest& artifact) {
  ProgressMeter meter("Importing " + artifact.manifest.summary().name());
  return client::ImportArtifact(server, where, artifact, file,
                                meter.callback());
}

absl::StatusOr<ExitCode> Import(Flags& flags, Output& output) {
  std::string path;
  std::vector<std::string> key_files;
  flags.Require("file", &path, "A file that `gfxdepot export` wrote");
  flags.Add("--trust-key", &key_files,
            "Import nothing unless one of these keys signed each "
            "artifact",
            "PEM");
  artifact::ScreenOptions screening;
  AddScreenFlags(flags, screening);
  PublishFlags publish(flags);
  ASSIGN_OR_RETURN(const auto server, Connect(flags));
  ASSIGN_OR_RETURN(const auto keys, artifact::LoadPublicKeys(key_files));
  ASSIGN_OR_RETURN(const auto screen, artifact::Screen::Create(screening));
  ASSIGN_OR_RETURN(auto file, client::OpenForImport(path, keys, screen));
  v1::ImportReport report;
  absl::Status refused;
  for (const artifact::SignedManifest& artifact : file.artifacts()) {
    ASSIGN_OR_RETURN(v1::UploadReport upload,
                     Send(*server, publish.Where(), file, artifact));
    if (!report.uploads().empty()) output.Line();
    refused.Update(
        Annotate(publish.Print(upload, output), BuildLabel(upload.artifact())));
    report.set_uploaded_bytes(report.uploaded_bytes() +
                              upload.uploaded_bytes());
    *report.add_uploads() = std::move(upload);
  }
  output.Answer(report);
  RETURN_IF_ERROR(refused);
  return ExitCode::kDone;
}

absl::StatusOr<ExitCode> Export(Flags& flags, Output& output) {
  std::vector<std::string> references;
  std::vector<std::string> channels;
  std::string file;
  flags.Add("artifacts", &references,
            "Ids, NAME=VERSION, or names that only one artifact has");
  flags.Add("--all-of", &channels, "Add every artifact of this channel",
            "CHANNEL");
  flags.Require("-o,--output", &file, "The file to write", "FILE");
  ASSIGN_OR_RETURN(const auto server, Connect(flags));
  if (channels.empty() && references.empty()) {
    return absl::InvalidArgumentError(
        "name the artifacts to export, or give --all-of CHANNEL");
  }
  ASSIGN_OR_RETURN(const auto artifacts,
                   client::ChooseForExport(*server, channels, references));
  v1::ExportReport report;
  Table table = {{"ARTIFACT", "FOR", "SIGNATURES"}};
  for (const auto& [manifest, signatures] : artifacts) {
    const auto& summary = *report.add_artifacts() = manifest.summary();
    table.push_back({BuildLabel(summary), PlatformOf(summary),
                     absl::StrCat(signatures.size())});
  }
  {
    client::Downloader downloader(*server);
    ProgressMeter meter("Exporting");
    ASSIGN_OR_RETURN(const uint64_t size,
                     artifact::WriteExportFile(artifacts, downloader, file,
                                               meter.callback()));
    report.set_file_bytes(size);
  }
  output.Answer(report);
  output.Print(table);
  output.Line(absl::StrCat("Wrote ", FormatBytes(report.file_bytes()), " to ",
                           file, "."));
  return ExitCode::kDone;
}

const Registration kCommands = {
    {"upload", "Publish archives or folders to a channel, as one build",
     Upload},
    {"import", "Publish the artifacts of a file that export wrote", Import},
    {"export", "Write artifacts and their signatures to one file", Export}};

}  // namespace
}  // namespace gfxdepot::cli
