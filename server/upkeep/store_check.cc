#include "absl/container/flat_hash_set.h"
#include "absl/synchronization/mutex.h"
#include "base/worker_pool.h"
#include "os/machine.h"
#include "server/backend/stored.h"
#include "server/upkeep/upkeep_handlers.h"

namespace gfxdepot::server {
namespace {

class Checker {
 public:
  explicit Checker(store::Store& store) : store_(store) {}

  // The digests that the artifact needs and the store lacks or has damaged.
  absl::StatusOr<std::vector<std::string>> Check(const std::string& id) {
    const auto manifest = LoadManifest(store_.Uncached(), id);
    if (IsUnreadable(manifest.status())) return std::vector{id};
    RETURN_IF_ERROR(manifest.status());
    {
      WorkerPool pool(CoreCount(), 64);
      for (const artifact::Piece& piece : manifest->pieces()) {
        if (!checked_.insert(piece.digest).second) continue;
        RETURN_IF_ERROR(
            pool.Submit([this, &piece] { return CheckPiece(piece.digest); }));
      }
      RETURN_IF_ERROR(pool.Wait());
    }
    const absl::MutexLock lock(&mutex_);
    std::vector<std::string> bad;
    for (const artifact::Piece& piece : manifest->pieces()) {
      if (bad_.contains(piece.digest)) bad.push_back(piece.digest.hex());
    }
    return bad;
  }

  size_t checked_pieces() const { return checked_.size(); }

 private:
  absl::Status CheckPiece(const Digest& digest) {
    absl::Status status =
        GetVerified(store_.Uncached(), BlobKind::kPiece, digest).status();
    if (!IsUnreadable(status)) return status;
    {
      const absl::MutexLock lock(&mutex_);
      bad_.insert(digest);
    }
    // The disk may yet give it back.
    if (ReasonOf(status) == "UNREADABLE_DATA") return absl::OkStatus();
    // An upload sends only what is missing.
    return store_.Delete(BlobKind::kPiece, {digest});
  }

  store::Store& store_;
  absl::flat_hash_set<Digest> checked_;
  absl::Mutex mutex_;
  absl::flat_hash_set<Digest> bad_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

absl::StatusOr<v1::CheckStoreResponse> CheckStore(
    const Call& call, const v1::CheckStoreRequest& /*request*/) {
  Checker checker(call.backend.store());
  v1::CheckStoreResponse response;
  for (const auto& [id, artifact] : call.listing().artifacts) {
    ASSIGN_OR_RETURN(const auto bad, checker.Check(id));
    if (bad.empty()) continue;
    // It may have been deleted and collected meanwhile.
    ASSIGN_OR_RETURN(const auto now, call.backend.snapshots().Fresh());
    if (!now->listing->artifacts.contains(id)) continue;
    auto& hurt = *response.add_hurt_artifacts();
    hurt.set_artifact_id(id);
    hurt.set_name(artifact.summary->name());
    hurt.set_version(artifact.summary->version());
    hurt.mutable_bad_digests()->Assign(bad.begin(), bad.end());
  }
  response.set_checked_artifacts(call.listing().artifacts.size());
  response.set_checked_pieces(checker.checked_pieces());
  return response;
}

}  // namespace gfxdepot::server
