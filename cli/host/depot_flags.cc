#include "cli/host/depot_flags.h"

#include <utility>

#include "artifact/scratch.h"
#include "cli/reading.h"
#include "os/file.h"

namespace gfxdepot::cli {

DepotFlags::DepotFlags(Flags& flags) : server_(flags) {
  flags.Add("--channel", &channel_, "The channel to follow; by default stable",
            "NAME");
  flags.Add("--from", &from_,
            "Use this archive or folder, or the archive at this HTTPS URL, in "
            "place of a server",
            "PATH|URL");
  flags.Add("--sha256", &sha256_, "Fail unless the archive has this SHA-256",
            "HEX");
  flags.Add("--rocm", &rocm_version_,
            "With --from: the ROCm release that a pack of kernels "
            "alone was built for",
            "VERSION");
}

absl::Status DepotFlags::Check() const {
  if (sha256_.empty() || from_archive()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "--sha256 checks the archive of --from; give that too, or neither");
}

absl::StatusOr<std::unique_ptr<client::Depot>> DepotFlags::Open(
    bool keep_pieces) const {
  return OpenIf(artifact::CheckInstallable, keep_pieces);
}

absl::StatusOr<std::unique_ptr<client::Depot>> DepotFlags::OpenForProgram()
    const {
  return OpenIf(artifact::CheckNoFatalProblem, /*keep_pieces=*/true);
}

absl::StatusOr<std::unique_ptr<client::Depot>> DepotFlags::OpenIf(
    SummaryCheck check, bool keep_pieces) const {
  RETURN_IF_ERROR(Check());
  if (!from_archive()) {
    ASSIGN_OR_RETURN(auto options, server_.Options());
    return client::OpenServerDepot(std::move(options));
  }
  ASSIGN_OR_RETURN(const auto archive,
                   ObtainArchive(from_, sha256_, server_.settings()));
  ASSIGN_OR_RETURN(auto spool, artifact::PieceSpool::Create());
  artifact::DiscardingSink nowhere;
  artifact::PieceSink* sink = &nowhere;
  if (keep_pieces) sink = spool.get();
  ASSIGN_OR_RETURN(artifact::Ingested ingested,
                   ReadArchives("Reading", {{archive.path(), from()}},
                                {.rocm_version = rocm_version_}, *sink));
  RETURN_IF_ERROR(check(ingested.summary));
  return client::OpenLocalDepot(*std::move(ingested.manifest),
                                std::move(spool));
}

agent::UplinkOptions DepotFlags::Uplink() const {
  const auto load = [checked =
                         Check()](const client::ServerSettings& settings) {
    return checked.ok() ? ServerFlags::Load(settings) : checked;
  };
  return {.given = server_.settings(), .load = load, .on_note = Output::Note};
}

std::string DepotFlags::from() const { return client::WithoutSecrets(from_); }

Path DepotFlags::local_archive() const {
  return client::IsUrl(from_) ? "" : from_;
}

}  // namespace gfxdepot::cli
