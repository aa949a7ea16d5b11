#include <map>
#include <optional>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_set.h"
#include "absl/synchronization/mutex.h"
#include "base/message.h"
#include "base/status.h"
#include "base/worker_pool.h"
#include "db/audit.h"
#include "db/fences.h"
#include "db/listing_rows.h"
#include "db/schema.h"
#include "db/uploads.h"
#include "os/lookup.h"
#include "server/upkeep/installation.h"

namespace gfxdepot::server {
namespace {

constexpr int kThreads = 4;
// Blobs that share one write to the target.
constexpr size_t kBatch = 8;

// The target's last audit event must be part of the source's history.
absl::Status CheckReplaceable(db::Sql& from, db::Sql& to) {
  ASSIGN_OR_RETURN(const auto last, db::ListAuditEvents(to, INT64_MAX, 1));
  if (last.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto same,
                   db::ListAuditEvents(from, last[0].id() + 1, 1));
  if (!same.empty() && StableBytes(same[0]) == StableBytes(last[0])) {
    return absl::OkStatus();
  }
  return WithReason(
      absl::FailedPreconditionError(
          "the target holds a catalog with changes of its own, which a copy "
          "would destroy; give an empty folder or database"),
      "TARGET_IN_USE");
}

class Copier {
 public:
  Copier(Backend& from, Backend& to, bool same_store)
      : from_(from), to_(to), same_store_(same_store) {}

  absl::StatusOr<v1::CopyReport> Run() {
    RETURN_IF_ERROR(from_.catalog().Read([&](db::Sql& source) {
      return to_.catalog().Read(
          [&](db::Sql& target) { return CheckReplaceable(source, target); });
    }));
    ASSIGN_OR_RETURN(const auto identity,
                     from_.catalog().Write(db::EnsureIdentity));
    RETURN_IF_ERROR(ClaimStore(to_.store(), identity.id));
    if (same_store_) RETURN_IF_ERROR(CopyFences());
    RETURN_IF_ERROR(from_.fences().Refresh());
    RETURN_IF_ERROR(to_.fences().Refresh());
    RETURN_IF_ERROR(from_.catalog().Write([&](db::Sql& sql) {
      return db::OpenUpload(sql, claim_, /*claims_all=*/true, LeaseEnd());
    }));
    const absl::Cleanup release = [&] {
      // Failing that, the lease runs out.
      from_.catalog().Write(db::CloseUpload, claim_).IgnoreError();
    };
    // The bulk is copied outside the snapshot, which holds back the source's
    // log.
    ASSIGN_OR_RETURN(const auto ids,
                     from_.catalog().Read(db::ArtifactsSince, 0));
    RETURN_IF_ERROR(CopyArtifacts(ids));
    RETURN_IF_ERROR(from_.catalog().Read(
        [&](db::Sql& source) { return CopySnapshot(source); }));
    const absl::MutexLock lock(&mutex_);
    return report_;
  }

 private:
  absl::Time LeaseEnd() const {
    return from_.Now() + from_.settings().upload_lease;
  }

  absl::Status CopyFences() {
    ASSIGN_OR_RETURN(const auto names, from_.catalog().Read(db::LoadFences));
    return to_.catalog().Write([&](db::Sql& sql) {
      for (const std::string& name : names) {
        RETURN_IF_ERROR(db::RaiseFences(sql, {name}));
      }
      return absl::OkStatus();
    });
  }

  absl::Status RenewClaim() {
    if (from_.Now() < next_renewal_) return absl::OkStatus();
    next_renewal_ = from_.Now() + from_.settings().upload_lease / 10;
    return from_.catalog().Write([&](db::Sql& sql) {
      return db::RenewUpload(sql, claim_, {}, LeaseEnd());
    });
  }

  absl::Status CopySnapshot(db::Sql& source) {
    ASSIGN_OR_RETURN(const auto ids, db::ArtifactsSince(source, 0));
    RETURN_IF_ERROR(CopyArtifacts(ids));
    ReportOn(ids);
    return to_.catalog().Write([&](db::Sql& target) {
      RETURN_IF_ERROR(CheckReplaceable(source, target));
      return db::CopyCatalog(source, target);
    });
  }

  void ReportOn(const std::vector<std::string>& ids) {
    const absl::MutexLock lock(&mutex_);
    report_.set_artifacts(ids.size());
    for (const std::string& id : ids) {
      if (!whole_.at(id)) report_.add_hurt_artifact_ids(id);
    }
  }

  absl::Status CopyArtifacts(const std::vector<std::string>& ids) {
    for (const std::string& id : ids) {
      if (whole_.contains(id)) continue;
      const absl::StatusOr<bool> whole = CopyArtifact(id);
      RETURN_IF_ERROR(Annotate(whole.status(), "artifact " + ShortId(id)));
      whole_[id] = *whole;
    }
    return absl::OkStatus();
  }

  // Copies all of it that can be read, and gives whether that is all of it.
  absl::StatusOr<bool> CopyArtifact(const std::string& id) {
    const auto manifest = from_.blobs().ForUpkeep().LoadManifest(id);
    if (IsUnreadable(manifest.status())) return false;
    RETURN_IF_ERROR(manifest.status());
    std::vector<Digest> digests = DigestsOf(*manifest);
    std::erase_if(digests, [&](const Digest& digest) {
      return !pieces_.insert(digest).second;
    });
    WorkerPool pool(kThreads, kThreads);
    for (size_t at = 0; at < digests.size(); at += kBatch) {
      RETURN_IF_ERROR(RenewClaim());
      RETURN_IF_ERROR(pool.Submit(
          [this, batch = absl::MakeConstSpan(digests).subspan(at, kBatch)] {
            return CopyBlobs(BlobKind::kPiece, batch);
          }));
    }
    RETURN_IF_ERROR(pool.Wait());
    RETURN_IF_ERROR(CopyBlobs(BlobKind::kManifest, {manifest->id()}));
    const absl::MutexLock lock(&mutex_);
    bool whole = !unreadable_.contains(manifest->id());
    for (const artifact::Piece& piece : manifest->pieces()) {
      whole = whole && !unreadable_.contains(piece.digest);
    }
    return whole;
  }

  absl::Status CopyBlobs(BlobKind kind, absl::Span<const Digest> digests) {
    const Blobs target = to_.blobs().ForUpkeep();
    std::vector<std::string> frames;
    frames.reserve(digests.size());
    std::vector<Blobs::Frame> blobs;
    std::vector<Digest> unreadable;
    for (const Digest& digest : digests) {
      if (target.GetVerified(kind, digest).ok()) continue;
      auto frame = from_.blobs().ForUpkeep().GetVerified(kind, digest);
      if (IsUnreadable(frame.status())) {
        unreadable.push_back(digest);
        continue;
      }
      RETURN_IF_ERROR(frame.status());
      blobs.emplace_back(digest, frames.emplace_back(*std::move(frame)));
    }
    // A stopped run may have left a blob that is there but not yet durable.
    RETURN_IF_ERROR(target.Missing(kind, digests).status());
    if (!blobs.empty()) RETURN_IF_ERROR(target.Put(kind, blobs));
    int64_t bytes = 0;
    for (const auto& [digest, frame] : blobs) {
      RETURN_IF_ERROR(Annotate(target.GetVerified(kind, digest).status(),
                               "reading the copy back"));
      bytes += frame.size();
    }
    const absl::MutexLock lock(&mutex_);
    unreadable_.insert(unreadable.begin(), unreadable.end());
    report_.set_verified_blobs(report_.verified_blobs() + digests.size() -
                               unreadable.size());
    report_.set_copied_blobs(report_.copied_blobs() + blobs.size());
    report_.set_copied_bytes(report_.copied_bytes() + bytes);
    return absl::OkStatus();
  }

  Backend& from_;
  Backend& to_;
  const bool same_store_;
  const std::string claim_ = RandomHex(16);
  absl::Time next_renewal_ = absl::InfinitePast();
  // What has been seen to, and of each artifact whether its copy is whole.
  std::map<std::string, bool> whole_;
  absl::flat_hash_set<Digest> pieces_;
  absl::Mutex mutex_;
  absl::flat_hash_set<Digest> unreadable_ ABSL_GUARDED_BY(mutex_);
  v1::CopyReport report_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

absl::StatusOr<v1::CopyReport> CopyInstallation(Installation from,
                                                Installation to) {
  // One statement may empty a table of a million hosts.
  from.db_limits.deadline = to.db_limits.deadline = absl::Hours(1);
  bool same_catalog = from.db == to.db;
  if (same_catalog && from.db.empty()) {
    ASSIGN_OR_RETURN(const Path one, AbsolutePath(from.data));
    ASSIGN_OR_RETURN(const Path other, AbsolutePath(to.data));
    same_catalog = one == other;
  }
  if (same_catalog) {
    return absl::InvalidArgumentError(
        "the source and the target have the same catalog; give a new one");
  }
  ASSIGN_OR_RETURN(const auto source, OpenExisting(from));
  std::optional<File> lock;
  if (to.db.empty() || to.store.empty()) {
    ASSIGN_OR_RETURN(lock, LockDataFolder(to.data));
  }
  RETURN_IF_ERROR(MakePrivate(to));
  ASSIGN_OR_RETURN(const auto target, OpenUnpaired(to));
  return Copier(*source, *target, !to.store.empty() && to.store == from.store)
      .Run();
}

}  // namespace gfxdepot::server
