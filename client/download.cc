#include "client/download.h"

#include <algorithm>
#include <deque>
#include <thread>
#include <utility>

#include "absl/synchronization/mutex.h"
#include "artifact/limits.h"
#include "base/compression.h"
#include "proto/artifacts.pb.h"
#include "proto/pieces.pb.h"

namespace gfxdepot::client {
namespace {

constexpr size_t kStreams = 4;
// What one stream should carry, and the most that it holds for its reader.
constexpr size_t kBatchBytes = size_t{4} << 20;
constexpr size_t kFirstBatchPieces = 16;
constexpr size_t kMostBatchPieces = 512;

// One stream of pieces, read ahead on a thread of its own.
class Batch {
 public:
  Batch(Connection& connection, CallOptions options,
        absl::Span<const Digest> digests, std::string artifact_id)
      : digests_(digests), artifact_id_(std::move(artifact_id)) {
    thread_ = std::jthread([this, &connection, options = std::move(options)](
                               std::stop_token stop) mutable {
      options.stop = std::move(stop);
      absl::Status ending = Download(connection, options);
      const absl::MutexLock lock(&mutex_);
      ending_ = std::move(ending);
    });
  }

  ~Batch() {
    const absl::MutexLock lock(&mutex_);
    abandoned_ = true;
  }

  absl::Span<const Digest> digests() const { return digests_; }

  // The frame of the next digest.
  absl::StatusOr<std::string> Next() {
    const absl::MutexLock lock(&mutex_, absl::Condition(this, &Batch::HasNews));
    if (frames_.empty()) {
      RETURN_IF_ERROR(*ending_);
      return absl::DataLossError("the server sent fewer pieces than asked for");
    }
    std::string frame = std::move(frames_.front());
    frames_.pop_front();
    held_bytes_ -= frame.size();
    return frame;
  }

  // Once all frames are taken, gives the call a moment to end by itself, so
  // that the server does not count it as failed.
  void Finish() {
    const absl::MutexLock lock(&mutex_);
    mutex_.AwaitWithTimeout(absl::Condition(this, &Batch::HasNews),
                            absl::Seconds(1));
  }

 private:
  bool HasNews() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return !frames_.empty() || ending_;
  }
  bool HasRoom() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return held_bytes_ < kBatchBytes || abandoned_;
  }

  absl::Status Download(Connection& connection, const CallOptions& options) {
    v1::GetPiecesRequest rest;
    rest.set_artifact_id(artifact_id_);
    for (const Digest& digest : digests_) rest.add_digests(digest.bytes());
    v1::GetPiecesResponse response;
    const auto receive = [&](size_t) -> absl::Status {
      if (response.pieces_size() > rest.digests_size() ||
          !std::equal(response.pieces().begin(), response.pieces().end(),
                      rest.digests().begin(),
                      [](const v1::Piece& piece, const std::string& digest) {
                        return piece.digest() == digest;
                      })) {
        return absl::DataLossError("the server sent a piece out of turn");
      }
      rest.mutable_digests()->DeleteSubrange(0, response.pieces_size());
      const absl::MutexLock lock(&mutex_);
      for (v1::Piece& piece : *response.mutable_pieces()) {
        held_bytes_ += piece.frame().size();
        frames_.push_back(std::move(*piece.mutable_frame()));
      }
      mutex_.Await(absl::Condition(this, &Batch::HasRoom));
      return abandoned_ ? absl::CancelledError() : absl::OkStatus();
    };
    return connection.Run({{&rest}, &response, receive}, options);
  }

  const absl::Span<const Digest> digests_;
  const std::string artifact_id_;
  absl::Mutex mutex_;
  bool abandoned_ ABSL_GUARDED_BY(mutex_) = false;
  std::deque<std::string> frames_ ABSL_GUARDED_BY(mutex_);
  size_t held_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  std::optional<absl::Status> ending_ ABSL_GUARDED_BY(mutex_);
  // Last, so that it is stopped and joined before the rest goes.
  std::jthread thread_;
};

}  // namespace

absl::StatusOr<artifact::SignedManifest> Downloader::GetManifest(
    const Digest& id) {
  v1::GetManifestRequest request;
  request.set_artifact_id(id.hex());
  v1::GetManifestResponse response;
  std::string frame;
  std::vector<v1::Signature> signatures;
  const auto receive = [&](size_t position) {
    if (position == 0) {
      frame.clear();
      signatures.assign(response.signatures().begin(),
                        response.signatures().end());
    }
    frame += response.manifest_part();
    return frame.size() <= artifact::kMaxManifestSize
               ? absl::OkStatus()
               : artifact::OverLimit("the manifest", artifact::kMaxManifestSize,
                                     "bytes");
  };
  RETURN_IF_ERROR(connection_.Run({{&request}, &response, receive}, options_));
  std::string bytes;
  RETURN_IF_ERROR(Annotate(
      DecompressVerified(frame, id, artifact::kMaxManifestSize, bytes).status(),
      "the manifest"));
  ASSIGN_OR_RETURN(auto manifest, artifact::Manifest::Parse(std::move(bytes)));
  return artifact::SignedManifest{std::move(manifest), std::move(signatures)};
}

void Downloader::VisitFor(const artifact::Manifest& manifest) {
  if (std::ranges::count(visited_, manifest.id(), &Visited::id) > 0) return;
  visited_.push_back({manifest.id(), {}});
  for (const artifact::Piece& piece : manifest.pieces()) {
    visited_.back().pieces.insert(piece.digest);
  }
}

std::string Downloader::NarrowToOneArtifact(
    absl::Span<const Digest>& digests) const {
  std::string id;
  size_t longest = 0;
  for (const Visited& one : visited_) {
    size_t held = 0;
    while (held < digests.size() && one.pieces.contains(digests[held])) ++held;
    if (held == 0 || held < longest) continue;
    longest = held;
    id = one.id.hex();
  }
  if (longest > 0) digests = digests.first(longest);
  return id;
}

absl::Status Downloader::Fetch(absl::Span<const Digest> digests, Take take) {
  // A server has few seats for visitors. Streams that read ahead would hold on
  // to theirs while the one that is being read waits for a seat.
  const size_t streams = visited_.empty() ? kStreams : 1;
  const size_t batch_bytes = kBatchBytes * kStreams / streams;
  std::deque<Batch> batches;
  size_t batch_pieces = kFirstBatchPieces;
  while (!digests.empty() || !batches.empty()) {
    while (!digests.empty() && batches.size() < streams) {
      absl::Span<const Digest> next = digests.subspan(0, batch_pieces);
      std::string artifact_id = NarrowToOneArtifact(next);
      batches.emplace_back(connection_, options_, next, std::move(artifact_id));
      digests.remove_prefix(next.size());
    }
    Batch& batch = batches.front();
    size_t bytes = 1;
    for (const Digest& digest : batch.digests()) {
      ASSIGN_OR_RETURN(std::string frame, batch.Next());
      bytes += frame.size();
      RETURN_IF_ERROR(take(digest, std::move(frame)));
    }
    // Sizes are not known beforehand, but neighbours tend to be alike.
    batch_pieces = std::clamp(batch_bytes * batch.digests().size() / bytes,
                              size_t{2}, kMostBatchPieces);
    batch.Finish();
    batches.pop_front();
  }
  return absl::OkStatus();
}

}  // namespace gfxdepot::client
