// Where artifacts come from: a server, or one archive on this machine.

#ifndef GFXDEPOT_CLIENT_DEPOT_H_
#define GFXDEPOT_CLIENT_DEPOT_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "artifact/manifest.h"
#include "artifact/pieces.h"
#include "base/digest.h"
#include "client/connection.h"
#include "os/file.h"
#include "proto/host_report.pb.h"
#include "proto/resolution.pb.h"

namespace gfxdepot::client {

using artifact::SignedManifest;

class ArtifactSource {
 public:
  virtual ~ArtifactSource() = default;

  // The manifest has been checked against `id`; the signatures have not.
  virtual absl::StatusOr<SignedManifest> GetManifest(const Digest& id) = 0;

  virtual artifact::PieceSource& pieces() = 0;
};

// Calls give kUnavailable when no server answers. Only Cancel may be called
// from a second thread.
class Depot : public ArtifactSource {
 public:
  // What the channel holds, for no host in particular.
  virtual absl::StatusOr<v1::Offer> GetOffer(const std::string& channel) = 0;

  // Makes later calls as a host, with the credential in `credential_file`.
  // It calls nothing yet: a check-in trades the configured token for a
  // credential when the file is missing, or the server no longer takes it from
  // this root. An empty `name` stands for the machine's own, made unique if it
  // is taken.
  virtual void ActAsHost(Path credential_file, std::string name) = 0;

  // What the user should hear of the enrolments since the last call.
  virtual std::vector<std::string> TakeNotes() { return {}; }

  // Reports, and returns this host's offer, with pins, blocks and rollouts
  // applied. While the offer equals the one last returned, it waits up to
  // `wait` for a change, also through a proxy that cuts long calls. An
  // unchanged report is not sent twice. A round must lie between two calls, as
  // the second gives back a turn in a rollout that the first has brought.
  virtual absl::StatusOr<v1::Offer> CheckIn(const v1::HostReport& report,
                                            absl::Duration wait) = 0;

  // The channel, labels and names that this host last reported. Nothing if the
  // depot does not know them.
  virtual absl::StatusOr<std::optional<v1::HostReport>> LastReport() {
    return std::nullopt;
  }

  // Ends the calls in progress, and all later ones, with kCancelled.
  virtual void Cancel() = 0;
};

// The depot behind a server. Nothing is called yet.
std::unique_ptr<Depot> OpenServerDepot(ConnectionOptions options);

// A depot that offers one unsigned artifact, in every channel and to any host.
// It never waits, and so has nothing to cancel.
std::unique_ptr<Depot> OpenLocalDepot(
    artifact::Manifest manifest, std::unique_ptr<artifact::PieceSource> pieces);

}  // namespace gfxdepot::client

#endif  // GFXDEPOT_CLIENT_DEPOT_H_
