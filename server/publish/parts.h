// Frames that arrive in several requests, since a proxy limits their size. The
// parts wait in the store, as each request may reach another replica.

#ifndef GFXDEPOT_SERVER_PUBLISH_PARTS_H_
#define GFXDEPOT_SERVER_PUBLISH_PARTS_H_

#include <google/protobuf/repeated_ptr_field.h>

#include <string>

#include "proto/pieces.pb.h"
#include "server/backend/backend.h"

namespace gfxdepot::server {

absl::StatusOr<v1::PutPartResponse> PutPart(const Call& call,
                                            const v1::PutPartRequest& request);

using PartIds = google::protobuf::RepeatedPtrField<std::string>;

// kOutOfRange past `limit` bytes, and the reason PART_GONE for one that was
// used or collected.
absl::StatusOr<std::string> JoinParts(const Call& call, const PartIds& ids,
                                      size_t limit);

// Once they have been used. Failing that, a collection takes them.
void DropParts(const Call& call, const PartIds& ids);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_PUBLISH_PARTS_H_
