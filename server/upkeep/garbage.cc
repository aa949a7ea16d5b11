#include <set>

#include "absl/container/flat_hash_set.h"
#include "base/text.h"
#include "db/hosts.h"
#include "db/listing_rows.h"
#include "db/uploads.h"
#include "policy/channel/listing.h"
#include "policy/phrases.h"
#include "server/backend/change.h"
#include "server/backend/stored.h"
#include "server/upkeep/upkeep_handlers.h"

namespace gfxdepot::server {
namespace {

// Other writers wait while a batch is deleted.
constexpr size_t kBatch = 128;

absl::Status Retire(Edit& edit, v1::CollectGarbageResponse& response) {
  RETURN_IF_ERROR(db::CloseExpiredUploads(edit.sql, edit.now));
  ASSIGN_OR_RETURN(const auto cohorts, db::LoadCohorts(edit.sql, ""));
  const auto plan = policy::PlanRetention(edit.listing, cohorts, edit.now);
  for (const auto& [channel, id, deleted] : plan) {
    const v1::ArtifactSummary& summary = *edit.listing.artifacts.at(id).summary;
    auto& retired = *response.add_retired();
    retired.set_artifact_id(id);
    retired.set_name(summary.name());
    retired.set_version(summary.version());
    retired.set_channel(channel);
    retired.set_deleted(deleted);
    edit.listing.channels.at(channel).publications.erase(id);
    edit.listing.channels.at(channel).rollouts.erase(id);
    RETURN_IF_ERROR(db::Audit(
        edit.sql,
        {edit.deed.actor, deleted ? "delete" : "withdraw",
         policy::BuildLabel(summary), "by the retention rules of " + channel},
        edit.now));
  }
  for (const auto& [channel, id, deleted] : plan) {
    if (deleted) policy::RemoveArtifact(edit.listing, id);
  }
  edit.deed.action = "collect garbage";
  edit.deed.detail = Count(plan.size(), "artifact") + " retired";
  return absl::OkStatus();
}

// Finds the blobs that nothing needs, and deletes them unless `dry_run`.
class Sweep {
 public:
  Sweep(Backend& backend, bool dry_run, v1::CollectGarbageResponse& response)
      : backend_(backend), dry_run_(dry_run), response_(response) {
    for (const auto& retired : response.retired()) {
      if (dry_run && retired.deleted()) ignored_.insert(retired.artifact_id());
    }
  }

  absl::Status Run() {
    // The bulk of the marking holds no lock.
    RETURN_IF_ERROR(backend_.catalog().Read(
        [this](db::Sql& sql) { return MarkNewNeeds(sql); }));
    for (const auto kind : {BlobKind::kManifest, BlobKind::kPiece}) {
      RETURN_IF_ERROR(
          backend_.store().List(kind, [&](const Digest& digest, uint64_t size) {
            if (!needed_.contains(digest)) batch_.emplace_back(digest, size);
            return batch_.size() < kBatch ? absl::OkStatus() : Flush(kind);
          }));
      RETURN_IF_ERROR(Flush(kind));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status MarkNewNeeds(db::Sql& sql) {
    ASSIGN_OR_RETURN(const db::Claims claims, db::ClaimsSince(sql, sequence_));
    response_.set_postponed(response_.postponed() || claims.all);
    needed_.insert(claims.digests.begin(), claims.digests.end());
    ASSIGN_OR_RETURN(const auto ids, db::ArtifactsSince(sql, sequence_));
    for (const std::string& id : ids) {
      if (ignored_.contains(id)) continue;
      // Without its manifest nothing is known to be safe to delete.
      const auto manifest = LoadManifest(backend_.store(), id);
      RETURN_IF_ERROR(
          Annotate(manifest.status(), "collection stopped at the artifact " +
                                          ShortId(id) +
                                          "; upload it again or delete it"));
      needed_.insert(manifest->id());
      for (const auto& piece : manifest->pieces()) needed_.insert(piece.digest);
    }
    ASSIGN_OR_RETURN(sequence_, db::ReadCounter(sql, db::Counter::kSequence));
    return absl::OkStatus();
  }

  absl::Status Flush(BlobKind kind) {
    if (batch_.empty()) return absl::OkStatus();
    return backend_.catalog().Write([&](db::Sql& sql) -> absl::Status {
      RETURN_IF_ERROR(MarkNewNeeds(sql));
      std::vector<Digest> garbage;
      for (const auto& [digest, size] : std::exchange(batch_, {})) {
        if (response_.postponed() || needed_.contains(digest)) continue;
        garbage.push_back(digest);
        response_.set_freed_bytes(response_.freed_bytes() + size);
      }
      if (kind == BlobKind::kPiece) {
        response_.set_deleted_pieces(response_.deleted_pieces() +
                                     garbage.size());
      }
      return dry_run_ ? absl::OkStatus()
                      : backend_.store().Delete(kind, garbage);
    });
  }

  Backend& backend_;
  const bool dry_run_;
  v1::CollectGarbageResponse& response_;
  // Artifacts that a dry run pretends to have deleted.
  std::set<std::string> ignored_;
  absl::flat_hash_set<Digest> needed_;
  // Claims and artifacts up to here are in `needed_`.
  int64_t sequence_ = 0;
  std::vector<std::pair<Digest, uint64_t>> batch_;
};

}  // namespace

absl::StatusOr<v1::CollectGarbageResponse> CollectGarbage(
    const Call& call, const v1::CollectGarbageRequest& request) {
  v1::CollectGarbageResponse response;
  v1::ChangeOptions options;
  options.set_validate_only(request.validate_only());
  // Retention keeps all that live hosts have or would choose.
  options.set_force(true);
  RETURN_IF_ERROR(ApplyChange(call, options, [&](Edit& edit) {
                    return Retire(edit, response);
                  }).status());
  RETURN_IF_ERROR(Sweep(call.backend, request.validate_only(), response).Run());
  if (!request.validate_only()) {
    RETURN_IF_ERROR(
        call.backend.store().RemoveDrafts(call.backend.Now() - absl::Hours(1)));
  }
  return response;
}

}  // namespace gfxdepot::server
