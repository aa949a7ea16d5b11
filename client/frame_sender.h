// Sends the frames of pieces and manifests, whole if it can. Once a proxy has
// refused a large request, none is over 1 MiB, which is nginx's default limit.

#ifndef GFXDEPOT_CLIENT_FRAME_SENDER_H_
#define GFXDEPOT_CLIENT_FRAME_SENDER_H_

#include <atomic>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "client/connection.h"
#include "proto/artifacts.pb.h"
#include "proto/pieces.pb.h"

namespace gfxdepot::client {

// Thread-safe.
class FrameSender {
 public:
  // `connection` must outlive it.
  explicit FrameSender(Connection& connection) : connection_(connection) {}

  absl::Status PutPieces(v1::PutPiecesRequest request,
                         const CallOptions& options);

  // `request` has all but the manifest, whose `frame` this adds.
  absl::StatusOr<v1::CommitArtifactResponse> Commit(
      const v1::CommitArtifactRequest& request, const std::string& frame,
      const CallOptions& options);

 private:
  // Whether to try a request of that size as it is, and how.
  std::optional<CallOptions> OptionsForWhole(size_t size,
                                             CallOptions options) const;
  // Whether that was a proxy's refusal, which it remembers.
  bool NoteRefusal(const absl::Status& status);

  // Sends `frame` as parts, and then `exchange`, in which it has set `ids`.
  absl::Status SendInParts(absl::string_view frame,
                           google::protobuf::RepeatedPtrField<std::string>& ids,
                           const Exchange& exchange,
                           const CallOptions& options);

  Connection& connection_;
  std::atomic<bool> limited_ = false;
};

}  // namespace gfxdepot::client

#endif  // GFXDEPOT_CLIENT_FRAME_SENDER_H_
