// Manifests and pieces from a server. Both go on after an interruption.

#ifndef GFXDEPOT_CLIENT_DOWNLOAD_H_
#define GFXDEPOT_CLIENT_DOWNLOAD_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "artifact/manifest.h"
#include "artifact/pieces.h"
#include "client/connection.h"

namespace gfxdepot::client {

// Thread-safe, except for set_token and VisitFor.
class Downloader final : public artifact::PieceSource {
 public:
  // `connection` must outlive it.
  explicit Downloader(Connection& connection) : connection_(connection) {}

  // In place of the connection's.
  void set_token(std::optional<std::string> token) {
    options_.token = std::move(token);
  }

  // For a caller with no token, who gets pieces only by naming a public
  // artifact that has them. From now on they are fetched that way.
  void VisitFor(const artifact::Manifest& manifest);

  // kDataLoss unless the manifest has that id.
  absl::StatusOr<artifact::SignedManifest> GetManifest(const Digest& id);

  // Reads ahead on a few streams, so that neither the round trips nor a remote
  // store behind the server leave the link idle.
  absl::Status Fetch(absl::Span<const Digest> digests, Take take) override;

 private:
  struct Visited {
    Digest id;
    absl::flat_hash_set<Digest> pieces;
  };

  // Shortens `digests` to a start that one visited artifact has, and returns
  // its id. Empty if none has the first.
  std::string NarrowToOneArtifact(absl::Span<const Digest>& digests) const;

  Connection& connection_;
  CallOptions options_ = {.repeat = Repeat::kPersistently};
  std::vector<Visited> visited_;
};

}  // namespace gfxdepot::client

#endif  // GFXDEPOT_CLIENT_DOWNLOAD_H_
