#include "cli/host/depot_flags.h"

#include <utility>

#include "artifact/scratch.h"
#include "cli/reading.h"
#include "os/file.h"

namespace gfxdepot::cli {

DepotFlags::DepotFlags(Flags& flags) : server_(flags) {
  flags.Add("--channel", &channel_, "The channel to follow; by default stable",
            "NAME");
  flags.Add("--from", &from_, "Use this archive or folder in place of a server",
            "PATH");
  flags.Add("--rocm", &rocm_version_,
            "With --from: the ROCm release that a pack of kernels "
            "alone was built for",
            "VERSION");
}

absl::StatusOr<std::unique_ptr<client::Depot>> DepotFlags::Open(
    bool keep_pieces) const {
  if (!from_archive()) {
    ASSIGN_OR_RETURN(auto options, server_.Options());
    return client::OpenServerDepot(std::move(options));
  }
  ASSIGN_OR_RETURN(auto spool, artifact::PieceSpool::Create());
  artifact::DiscardingSink nowhere;
  artifact::PieceSink* sink = &nowhere;
  if (keep_pieces) sink = spool.get();
  ASSIGN_OR_RETURN(
      artifact::Ingested ingested,
      ReadArchive("Reading", from_, {.rocm_version = rocm_version_}, *sink));
  RETURN_IF_ERROR(artifact::CheckInstallable(ingested.summary));
  return client::OpenLocalDepot(*std::move(ingested.manifest),
                                std::move(spool));
}

agent::UplinkOptions DepotFlags::Uplink() const {
  return {.given = server_.settings(),
          .load = ServerFlags::Load,
          .on_note = Output::Note};
}

}  // namespace gfxdepot::cli
