#include "client/local_depot.h"

#include <stop_token>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/pause.h"
#include "base/status.h"

namespace gfxdepot::client {
namespace {

class LocalDepot final : public Depot, private artifact::PieceSource {
 public:
  LocalDepot(artifact::Manifest manifest,
             std::unique_ptr<artifact::PieceSource> pieces)
      : manifest_(std::move(manifest)), pieces_(std::move(pieces)) {}

  absl::StatusOr<v1::Offer> GetOffer(const std::string& /*channel*/) override {
    RETURN_IF_ERROR(CheckNotCancelled());
    v1::Offer offer;
    *offer.add_candidates()->mutable_artifact() = manifest_.summary();
    return offer;
  }

  absl::StatusOr<SignedManifest> GetManifest(const Digest& id) override {
    RETURN_IF_ERROR(CheckNotCancelled());
    if (id == manifest_.id()) return SignedManifest{manifest_, {}};
    return absl::NotFoundError(
        absl::StrCat("the archive is not the artifact ", ShortId(id.hex())));
  }

  artifact::PieceSource& pieces() override { return *this; }

  void ActAsHost(Path /*credential_file*/, std::string /*name*/) override {}

  absl::StatusOr<v1::Offer> CheckIn(const v1::HostReport& report,
                                    absl::Duration wait) override {
    if (std::exchange(offered_, true)) Pause(wait, stop_.get_token());
    return GetOffer(report.channel());
  }

  void Cancel() override { stop_.request_stop(); }

 private:
  absl::Status Fetch(absl::Span<const Digest> digests, Take take) override {
    return pieces_->Fetch(digests,
                          [&](const Digest& digest, std::string frame) {
                            RETURN_IF_ERROR(CheckNotCancelled());
                            return take(digest, std::move(frame));
                          });
  }

  absl::Status CheckNotCancelled() const {
    return stop_.stop_requested() ? absl::CancelledError("cancelled")
                                  : absl::OkStatus();
  }

  const artifact::Manifest manifest_;
  const std::unique_ptr<artifact::PieceSource> pieces_;
  bool offered_ = false;
  std::stop_source stop_;
};

}  // namespace

std::unique_ptr<Depot> OpenLocalDepot(
    artifact::Manifest manifest,
    std::unique_ptr<artifact::PieceSource> pieces) {
  return std::make_unique<LocalDepot>(std::move(manifest), std::move(pieces));
}

}  // namespace gfxdepot::client
