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

absl::StatusOr<std::string> TakeParts(
    const Call& call,
    const google::protobuf::RepeatedPtrField<std::string>& ids, size_t limit) {
  ASSIGN_OR_RETURN(const std::vector<Digest> digests, ParseDigests(ids));
  store::Store& store = call.backend.store();
  std::string joined;
  std::vector<store::Key> keys;
  for (const Digest& digest : digests) {
    keys.push_back({BlobKind::kPart, digest});
    const absl::StatusOr<std::string> part = store.Get(keys.back());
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
  // Failing that, a collection takes them.
  store.Delete(keys).IgnoreError();
  return joined;
}

}  // namespace gfxdepot::server
