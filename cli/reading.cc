#include "cli/reading.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "cli/progress.h"
#include "cli/server_flags.h"

namespace gfxdepot::cli {

absl::StatusOr<client::ArchiveFile> ObtainArchive(
    const std::string& place, const std::string& sha256,
    const client::ServerSettings& network) {
  client::DownloadOptions options = {
      .https = {.ca_file = network.ca_file,
                .stall_timeout = network.stall_timeout},
      .retry_time = network.retry_time,
      .on_retry = NoteRetry,
      .on_note = Output::Note};
  if (!sha256.empty()) {
    ASSIGN_OR_RETURN(options.sha256, client::ParseChecksum(sha256));
  }
  ProgressMeter meter("Downloading");
  options.progress = meter.callback();
  return client::ArchiveFile::Obtain(place, options);
}

ArchiveFlags::ArchiveFlags(Flags& flags) {
  flags.Require("path", &places_,
                "Archives, packages, folders, binaries or HTTPS URLs, which "
                "are merged into one build");
  flags.Add("--sha256", &checksums_,
            "Fail unless the archive has this SHA-256; one for each, in order",
            "HEX");
}

absl::StatusOr<std::vector<artifact::Source>> ArchiveFlags::Obtain(
    const client::ServerSettings& network) {
  if (!checksums_.empty() && checksums_.size() != places_.size()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "give one --sha256 for each archive, in their order: ", places_.size(),
        " and not ", checksums_.size()));
  }
  std::vector<artifact::Source> sources;
  for (size_t i = 0; i < places_.size(); ++i) {
    ASSIGN_OR_RETURN(
        client::ArchiveFile file,
        ObtainArchive(places_[i], checksums_.empty() ? "" : checksums_[i],
                      network));
    sources.push_back({file.path(), client::WithoutSecrets(places_[i])});
    files_.push_back(std::move(file));
  }
  return sources;
}

void AddScreenFlags(Flags& flags, artifact::ScreenOptions& options) {
  flags.Add("--allow-secret", &options.allowed,
            "This file or folder within it is meant to be published, although "
            "it holds a private key, a token or version control; may be "
            "repeated",
            "MEMBER");
}

void AddIngestFlags(Flags& flags, artifact::IngestOptions& options) {
  flags.Add("--name", &options.name,
            "Its name; the default is that of the library in it", "NAME");
  flags.Add("--version", &options.version,
            "Its version; the default is the one that it states", "VERSION");
  flags.Add("--rocm", &options.rocm_version,
            "The ROCm release that a pack of kernels alone was built for",
            "VERSION");
  flags.Add("--expect-targets", &options.expect_targets,
            "Fail unless every library has these targets", "LIST");
  AddScreenFlags(flags, options.screen);
}

void NoteOmissions(const v1::ArtifactSummary& summary) {
  if (std::ranges::any_of(summary.problems(), artifact::IsOmission)) {
    Output::Note(
        "If what was left out is meant to be published, name it with "
        "--allow-secret.");
  }
}

std::vector<std::string> ProblemLines(const v1::ArtifactSummary& summary) {
  std::vector<std::string> lines;
  bool past_first_fatal = false;
  for (const v1::Problem& problem : summary.problems()) {
    const bool fatal = problem.severity() == v1::Problem::FATAL;
    if (fatal && !std::exchange(past_first_fatal, true)) continue;
    lines.push_back(
        absl::StrCat(fatal ? "error: " : "warning: ", problem.message(), " [",
                     problem.reason(), "]"));
  }
  return lines;
}

absl::StatusOr<artifact::Ingested> IngestWithMeter(
    const std::string& activity, absl::Span<const artifact::Source> sources,
    artifact::IngestOptions options, artifact::PieceSink& sink) {
  ProgressMeter meter(activity);
  options.progress = meter.callback();
  return artifact::Ingest(sources, options, sink);
}

absl::StatusOr<artifact::Ingested> ReadArchives(
    const std::string& activity, absl::Span<const artifact::Source> sources,
    const artifact::IngestOptions& options, artifact::PieceSink& sink) {
  ASSIGN_OR_RETURN(auto ingested,
                   IngestWithMeter(activity, sources, options, sink));
  std::ranges::for_each(ProblemLines(ingested.summary), Output::Note);
  return ingested;
}

}  // namespace gfxdepot::cli
