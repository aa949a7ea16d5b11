#include "absl/container/flat_hash_set.h"
#include "absl/synchronization/mutex.h"
#include "base/worker_pool.h"
#include "db/counters.h"
#include "db/fences.h"
#include "os/machine.h"
#include "server/upkeep/upkeep_handlers.h"

namespace gfxdepot::server {
namespace {

absl::StatusOr<int64_t> FencesVersion(db::Sql& sql) {
  return db::ReadCounter(sql, db::Counter::kFences);
}

// After any other fence, the name may have been collected and filled anew. This
// one stays, since an upload may heal the piece at any moment.
absl::StatusOr<bool> FenceIfUnchanged(db::Sql& sql, const store::Key& key,
                                      int64_t version) {
  ASSIGN_OR_RETURN(const int64_t latest, FencesVersion(sql));
  if (latest != version) return false;
  RETURN_IF_ERROR(db::RaiseFences(sql, {key.Name()}));
  return true;
}

class Checker {
 public:
  explicit Checker(Backend& backend)
      : backend_(backend), blobs_(backend.blobs().ForUpkeep()) {}

  // The digests that the artifact needs and the store lacks or has damaged.
  absl::StatusOr<std::vector<std::string>> Check(const std::string& id) {
    const auto manifest = blobs_.LoadManifest(id);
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
    absl::Status status = blobs_.GetVerified(BlobKind::kPiece, digest).status();
    if (ReasonOf(status) == "DAMAGED_DATA") status = DropIfDamaged(digest);
    if (!IsUnreadable(status)) return status;
    const absl::MutexLock lock(&mutex_);
    bad_.insert(digest);
    return absl::OkStatus();
  }

  // So that an upload, which sends only what is missing, heals it. Returns what
  // a second look at the piece has found.
  absl::Status DropIfDamaged(const Digest& digest) {
    store::Store& store = backend_.store().ForUpkeep();
    // Something on the way may answer every request with a page of its own.
    RETURN_IF_ERROR(store.Check());
    const absl::MutexLock lock(&dropping_);
    while (true) {
      ASSIGN_OR_RETURN(const int64_t version,
                       backend_.catalog().Read(FencesVersion));
      RETURN_IF_ERROR(backend_.fences().Refresh());
      const store::Key key =
          backend_.fences().PlaceOf(BlobKind::kPiece, digest);
      const absl::StatusOr<std::string> frame = store.Get(key);
      if (absl::IsNotFound(frame.status())) {
        return absl::DataLossError(frame.status().message());
      }
      RETURN_IF_ERROR(frame.status());
      absl::Status found = Verify(key, *frame);
      if (found.ok()) return found;
      ASSIGN_OR_RETURN(const bool fenced, backend_.catalog().Write(
                                              FenceIfUnchanged, key, version));
      if (!fenced) continue;
      RETURN_IF_ERROR(store.Delete({key}).status());
      return found;
    }
  }

  Backend& backend_;
  const Blobs blobs_;
  absl::flat_hash_set<Digest> checked_;
  // So that its own threads do not keep sending each other back.
  absl::Mutex dropping_;
  absl::Mutex mutex_;
  absl::flat_hash_set<Digest> bad_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

absl::StatusOr<v1::CheckStoreResponse> CheckStore(
    const Call& call, const v1::CheckStoreRequest& /*request*/) {
  // A store that is down from the start is not waited for.
  RETURN_IF_ERROR(call.backend.store().Check());
  RETURN_IF_ERROR(call.backend.fences().Refresh());
  Checker checker(call.backend);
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
