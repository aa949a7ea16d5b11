#include "server/upkeep/sweep.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "db/counters.h"
#include "db/fences.h"
#include "db/listing_rows.h"
#include "db/uploads.h"

namespace gfxdepot::server {
namespace {

// So many fences stay when a collection is killed.
constexpr size_t kBatch = 128;

// The digests that uploads and artifacts need, or have needed since it was
// made.
class Needs {
 public:
  Needs(Backend& backend, std::set<std::string> ignored)
      : backend_(backend), marked_(std::move(ignored)) {}

  bool contains(const Digest& digest) const {
    return digests_.contains(digest);
  }
  // A backup was running.
  bool claimed_all() const { return claimed_all_; }

  // Catches up, and runs `work` in a write in which nothing else is needed.
  absl::Status Write(absl::FunctionRef<absl::Status(db::Sql&)> work) {
    while (true) {
      std::vector<std::string> unmarked;
      RETURN_IF_ERROR(
          backend_.catalog().Write([&](db::Sql& sql) -> absl::Status {
            ASSIGN_OR_RETURN(unmarked, TakeClaims(sql));
            return unmarked.empty() ? work(sql) : absl::OkStatus();
          }));
      if (unmarked.empty()) return absl::OkStatus();
      // Reading the store must not keep other writers waiting.
      RETURN_IF_ERROR(Mark(unmarked));
    }
  }

  absl::Status CatchUp() {
    ASSIGN_OR_RETURN(const auto unmarked,
                     backend_.catalog().Read(
                         [this](db::Sql& sql) { return TakeClaims(sql); }));
    return Mark(unmarked);
  }

 private:
  // Returns the artifacts that are new, for Mark.
  absl::StatusOr<std::vector<std::string>> TakeClaims(db::Sql& sql) {
    ASSIGN_OR_RETURN(const db::Claims claims, db::ClaimsSince(sql, sequence_));
    claimed_all_ = claimed_all_ || claims.all;
    digests_.insert(claims.digests.begin(), claims.digests.end());
    ASSIGN_OR_RETURN(auto ids, db::ArtifactsSince(sql, sequence_));
    ASSIGN_OR_RETURN(sequence_, db::ReadCounter(sql, db::Counter::kSequence));
    std::erase_if(ids, [&](const auto& id) { return marked_.contains(id); });
    return ids;
  }

  absl::Status Mark(const std::vector<std::string>& ids) {
    const Blobs blobs = backend_.blobs().ForUpkeep();
    for (const std::string& id : ids) {
      const auto manifest = blobs.LoadManifest(id);
      if (!manifest.ok()) {
        // Another collection may have taken a deleted artifact's manifest.
        ASSIGN_OR_RETURN(const auto now, backend_.snapshots().Fresh());
        if (!now->listing->artifacts.contains(id)) continue;
        // Without it nothing is known to be safe to delete.
        return Annotate(manifest.status(),
                        "collection stopped at the artifact " + ShortId(id) +
                            (IsUnreadable(manifest.status())
                                 ? "; upload it again or delete it"
                                 : ""));
      }
      marked_.insert(id);
      digests_.insert(manifest->id());
      for (const auto& piece : manifest->pieces()) {
        digests_.insert(piece.digest);
      }
    }
    return absl::OkStatus();
  }

  Backend& backend_;
  // Artifacts that need no further look.
  std::set<std::string> marked_;
  absl::flat_hash_set<Digest> digests_;
  bool claimed_all_ = false;
  // Claims and artifacts up to here are known.
  int64_t sequence_ = 0;
};

std::vector<std::string> NamesOf(absl::Span<const store::Key> keys) {
  std::vector<std::string> names;
  for (const store::Key& key : keys) names.push_back(key.Name());
  return names;
}

class Sweep {
 public:
  Sweep(Backend& backend, std::set<std::string> ignored, bool dry_run,
        v1::CollectGarbageResponse& response)
      : store_(backend.store()),
        needs_(backend, std::move(ignored)),
        dry_run_(dry_run),
        response_(response) {}

  absl::Status Run() {
    // A store that is down from the start is not waited for.
    RETURN_IF_ERROR(store_.Check());
    RETURN_IF_ERROR(needs_.CatchUp());
    for (const auto kind :
         {BlobKind::kManifest, BlobKind::kPiece, BlobKind::kPart}) {
      RETURN_IF_ERROR(store_.ForUpkeep().List(
          kind, [&](const store::Key& key, uint64_t size) {
            if (IsGarbage(key)) batch_.emplace_back(key, size);
            return batch_.size() < kBatch ? absl::OkStatus() : Flush();
          }));
      RETURN_IF_ERROR(Flush());
    }
    response_.set_postponed(needs_.claimed_all());
    return absl::OkStatus();
  }

 private:
  bool IsGarbage(const store::Key& key) const {
    return !needs_.claimed_all() && !needs_.contains(key.digest);
  }

  // Empties the batch, and counts and returns what is garbage still.
  std::vector<store::Key> TakeGarbage() {
    std::vector<store::Key> garbage;
    for (const auto& [key, size] : std::exchange(batch_, {})) {
      if (!IsGarbage(key)) continue;
      garbage.push_back(key);
      response_.set_freed_bytes(response_.freed_bytes() + size);
      if (key.kind == BlobKind::kPiece) {
        response_.set_deleted_pieces(response_.deleted_pieces() + 1);
      }
    }
    return garbage;
  }

  absl::Status Flush() {
    if (batch_.empty()) return absl::OkStatus();
    if (dry_run_) {
      TakeGarbage();
      return absl::OkStatus();
    }
    std::vector<store::Key> garbage;
    RETURN_IF_ERROR(needs_.Write([&](db::Sql& sql) {
      garbage = TakeGarbage();
      return db::RaiseFences(sql, NamesOf(garbage));
    }));
    store_.Uncache(garbage);
    ASSIGN_OR_RETURN(const auto doubtful, store_.ForUpkeep().Delete(garbage));
    return needs_.Write([&](db::Sql& sql) {
      std::erase_if(garbage, [&](const store::Key& key) {
        return needs_.contains(key.digest) ||
               std::ranges::count(doubtful, key) > 0;
      });
      return db::LiftFences(sql, NamesOf(garbage));
    });
  }

  store::Store& store_;
  Needs needs_;
  const bool dry_run_;
  v1::CollectGarbageResponse& response_;
  // Each with its stored size.
  std::vector<std::pair<store::Key, uint64_t>> batch_;
};

}  // namespace

absl::Status SweepStore(Backend& backend, bool dry_run,
                        v1::CollectGarbageResponse& response) {
  std::set<std::string> ignored;
  for (const auto& retired : response.retired()) {
    if (dry_run && retired.deleted()) ignored.insert(retired.artifact_id());
  }
  return Sweep(backend, std::move(ignored), dry_run, response).Run();
}

}  // namespace gfxdepot::server
