// Tensile's indexes and shards: MessagePack, bare or as a zlib stream.

#ifndef GFXDEPOT_ARTIFACT_FORMATS_TENSILE_H_
#define GFXDEPOT_ARTIFACT_FORMATS_TENSILE_H_

#include "absl/status/statusor.h"
#include "artifact/formats/bytes.h"
#include "artifact/formats/code_object.h"
#include "artifact/formats/names.h"
#include "proto/manifest.pb.h"

namespace gfxdepot::artifact {

// `role` is kIndex or kShard. kDataLoss for any other content, kOutOfRange past
// a limit.
absl::StatusOr<v1::TensileData> ReadTensileData(Bytes& bytes, Role role,
                                                Depth depth);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_FORMATS_TENSILE_H_
