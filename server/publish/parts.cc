#include "server/publish/parts.h"

#include <vector>

#include "artifact/limits.h"
#include "server/backend/request.h"

namespace gfxdepot::server {

absl::StatusOr<v1::PutPartResponse> PutPart(const Call& call,
                                            const v1::PutPartRequest& request) {
  RETURN_IF_ERROR(
      CheckCount("bytes of one part", request.data().size(), kMaxFrameSize));
  // A name that is never used again needs no fence.
  const store::Key key = {BlobKind::kPart, Digest::Of(RandomHex(32))};
  RETURN_IF_ERROR(call.backend.store().Put({{key, request.data()}}));
  v1::PutPartResponse response;
  response.set_id(key.digest.bytes());
  return response;
}

absl::StatusOr<std::string> JoinParts(const Call& call, const PartIds& ids,
                                      size_t limit) {
  ASSIGN_OR_RETURN(const std::vector<Digest> digests, ParseDigests(ids));
  std::string joined;
  for (const Digest& digest : digests) {
    const absl::StatusOr<std::string> part =
        call.backend.store().Get({BlobKind::kPart, digest});
    if (absl::IsNotFound(part.status())) {
      return WithReason(absl::FailedPreconditionError(
                            "a part was used or collected; send it again"),
                        "PART_GONE");
    }
    RETURN_IF_ERROR(part.status());
    if (joined.size() + part->size() > limit) {
      return artifact::OverLimit("a frame in parts", limit, "bytes");
    }
    joined += *part;
  }
  return joined;
}

void DropParts(const Call& call, const PartIds& ids) {
  std::vector<store::Key> keys;
  for (const Digest& digest :
       ParseDigests(ids).value_or(std::vector<Digest>())) {
    keys.push_back({BlobKind::kPart, digest});
  }
  call.backend.store().Delete(keys).IgnoreError();
}

}  // namespace gfxdepot::server
