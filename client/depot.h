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

struct HostIdentity {
  Path credential_file;
  // Empty stands for the machine's own, made unique if it is taken.
  std::string name = {};
  // Files that may hold the credential of this host's first root. With that, a
  // root enrols as a further one, and needs no token.
  std::vector<Path> vouchers = {};
  // It may take over a host of that name, if the token allows that.
  bool may_reclaim = true;
};

// Whose root the server takes the caller for.
struct Enrolment {
  std::string host = {};
  bool further_root = false;
};

// The machine's name, as far as a server takes it.
std::string MachineName();

// Calls give kUnavailable when no server answers. Only Cancel may be called
// from a second thread.
class Depot : public ArtifactSource {
 public:
  // What the channel holds, for no host in particular.
  virtual absl::StatusOr<v1::Offer> GetOffer(const std::string& channel) = 0;

  // Makes later calls as a host. It calls nothing yet: a check-in trades a
  // voucher or the configured token for a credential when the file is missing,
  // or the server no longer takes it from this root.
  virtual void ActAsHost(const HostIdentity& /*identity*/) {}

  // As of the last check-in. Empty if the server does not say.
  virtual Enrolment enrolment() const { return {}; }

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
