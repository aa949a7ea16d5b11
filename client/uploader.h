// Sends an artifact to a server: the pieces that it lacks, then the manifest.

#ifndef GFXDEPOT_CLIENT_UPLOADER_H_
#define GFXDEPOT_CLIENT_UPLOADER_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "artifact/manifest.h"
#include "artifact/pieces.h"
#include "base/worker_pool.h"
#include "client/connection.h"
#include "client/frame_sender.h"
#include "proto/artifacts.pb.h"

namespace gfxdepot::client {

struct Destination {
  std::string channel;
  v1::ChangeOptions options = {};
  bool skip_rollout = false;
};

// What publishing would do. No piece is sent, and nothing changes.
absl::StatusOr<v1::CommitArtifactResponse> PreviewUpload(
    Connection& connection, const artifact::SignedManifest& artifact,
    Destination destination);

// One open upload, whose lease it keeps until it is destroyed. Pieces are
// compressed and sent in batches on its own threads, in bounded memory, so a
// failure to send one is returned by a later call. Put is thread-safe.
class Uploader final : public artifact::PieceSink {
 public:
  // Gives the uploader the artifact's pieces again.
  using Resupply = std::function<absl::Status()>;

  // `connection` must outlive it.
  static absl::StatusOr<std::unique_ptr<Uploader>> Start(
      Connection& connection, Destination destination);

  Uploader(Connection& connection, Destination destination,
           const v1::StartUploadResponse& upload);
  ~Uploader() override;

  absl::Status Put(const Digest& digest, absl::string_view content) override;

  // Reads from `source` only those pieces that the server lacks.
  absl::Status PutFrom(artifact::PieceSource& source,
                       absl::Span<const artifact::Piece> pieces,
                       const artifact::Progress& progress = {});

  // Waits for the pieces, and commits. Some may be gone by then, if the lease
  // ran out or a check of the store dropped them; those are resupplied.
  absl::StatusOr<v1::CommitArtifactResponse> Commit(
      const artifact::SignedManifest& artifact, const Resupply& resupply);

  // Compressed bytes of the pieces that the server has taken.
  uint64_t uploaded_bytes() const { return uploaded_bytes_; }

 private:
  struct Pending {
    Digest digest;
    std::string bytes;
    bool compressed;
  };
  using Batch = std::vector<Pending>;

  absl::Status Add(Pending piece);
  absl::Status Flush();
  absl::Status SubmitBatch() ABSL_EXCLUSIVE_LOCKS_REQUIRED(batch_mutex_);
  absl::Status Send(Batch& batch);
  absl::StatusOr<std::vector<Digest>> FindMissing(
      absl::Span<const Digest> digests);
  // Runs `call` with the upload's id, and again with a new one if it expired.
  absl::Status WithUpload(
      absl::FunctionRef<absl::Status(const std::string&)> call);
  // The open upload's id; a new one's if that is `expired`.
  absl::StatusOr<std::string> UploadId(absl::string_view expired = "");
  CallOptions Persistently() const;

  Connection& connection_;
  FrameSender sender_{connection_};
  const Destination destination_;
  std::stop_source closing_;
  std::atomic<uint64_t> uploaded_bytes_ = 0;
  // While the server lacks most pieces, each is compressed as it comes, still
  // in the CPU's cache. Otherwise that waits until the server asks for it.
  std::atomic<bool> mostly_missing_ = false;

  absl::Mutex upload_mutex_;
  std::string upload_id_ ABSL_GUARDED_BY(upload_mutex_);

  absl::Mutex batch_mutex_;
  Batch batch_ ABSL_GUARDED_BY(batch_mutex_);
  size_t batch_bytes_ ABSL_GUARDED_BY(batch_mutex_) = 0;

  WorkerPool senders_;
  std::jthread renewer_;
};

}  // namespace gfxdepot::client

#endif  // GFXDEPOT_CLIENT_UPLOADER_H_
