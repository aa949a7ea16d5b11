// A build for a machine that keeps no root: vetted, cut and written.

#ifndef GFXDEPOT_CLIENT_FETCH_H_
#define GFXDEPOT_CLIENT_FETCH_H_

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "artifact/output/tar_export.h"
#include "artifact/output/zip_export.h"
#include "client/choice.h"
#include "client/vetted_offer.h"
#include "proto/transfer.pb.h"

namespace gfxdepot::client {

struct FetchOutput {
  // A zip, a tar or a new folder appears whole or not at all. Until then the
  // folder has another name, under which a later call goes on with it. In one
  // that exists, other files stay. kFailedPrecondition, with nothing written,
  // if that would cost the source or the code of another processor.
  Path path;
  // Neither for a folder.
  std::optional<artifact::ZipLayout> zip = {};
  std::optional<artifact::TarCompression> tar = {};
  // Of a tar; see artifact::ParsePrefix. Empty for the default.
  std::string prefix = {};
  std::function<std::vector<std::string>(const v1::Resolution&)> zip_notes = {};
  // For a folder: what these hold is not downloaded.
  std::vector<std::string> old_folders = {};
  artifact::Progress progress = {};
  std::function<void(absl::string_view)> warn = [](absl::string_view) {};
  // The archive or the folder that the build is read from, if it is.
  Path source = {};
  // Shown the files of a folder or a tar, before that has its name.
  std::function<absl::Status(const artifact::Manifest&, const artifact::Cut&,
                             const v1::Choice&, const Path& tree)>
      on_tree = {};
};

// Vets and writes the build of one of Choose's choices. kDataLoss with the
// reason FALSE_CLAIM if it would not have been chosen by its true summary.
absl::StatusOr<v1::FetchReport> Fetch(VettedOffer& offer, const Order& order,
                                      const std::string& artifact_id,
                                      const FetchOutput& destination);

// Vets the builds of `choices`, which are served, and writes their cuts as one
// zip. A program's folder gets only the libraries that a choice lists. The
// offer must be the caller's own, as the choices are not made again.
absl::Status FetchZip(VettedOffer& offer, absl::Span<const v1::Choice> choices,
                      const Path& file, const artifact::ZipOptions& options);

// Without sizes.
v1::FetchReport ReportOf(const v1::Resolution& resolution,
                         const v1::Choice& choice);

}  // namespace gfxdepot::client

#endif  // GFXDEPOT_CLIENT_FETCH_H_
