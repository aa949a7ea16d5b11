#include <utility>

#include "absl/strings/str_cat.h"
#include "client/depot.h"

namespace gfxdepot::client {
namespace {

class LocalDepot final : public Depot {
 public:
  LocalDepot(artifact::Manifest manifest,
             std::unique_ptr<artifact::PieceSource> pieces)
      : manifest_(std::move(manifest)), pieces_(std::move(pieces)) {}

  absl::StatusOr<v1::Offer> GetOffer(const std::string& /*channel*/) override {
    v1::Offer offer;
    *offer.add_candidates()->mutable_artifact() = manifest_.summary();
    return offer;
  }

  absl::StatusOr<SignedManifest> GetManifest(const Digest& id) override {
    if (id == manifest_.id()) return SignedManifest{manifest_, {}};
    return absl::NotFoundError(
        absl::StrCat("the archive is not the artifact ", ShortId(id.hex())));
  }

  artifact::PieceSource& pieces() override { return *pieces_; }

  absl::StatusOr<v1::Offer> CheckIn(const v1::HostReport& report,
                                    absl::Duration /*wait*/) override {
    return GetOffer(report.channel());
  }

  void Cancel() override {}

 private:
  const artifact::Manifest manifest_;
  const std::unique_ptr<artifact::PieceSource> pieces_;
};

}  // namespace

std::unique_ptr<Depot> OpenLocalDepot(
    artifact::Manifest manifest,
    std::unique_ptr<artifact::PieceSource> pieces) {
  return std::make_unique<LocalDepot>(std::move(manifest), std::move(pieces));
}

}  // namespace gfxdepot::client
