// TheRock's kpack archives, which hold the device code of libraries that keep
// only a marker themselves.

#ifndef GFXDEPOT_ARTIFACT_FORMATS_KPACK_H_
#define GFXDEPOT_ARTIFACT_FORMATS_KPACK_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "artifact/formats/bytes.h"
#include "artifact/formats/code_object.h"
#include "proto/manifest.pb.h"

namespace gfxdepot::artifact {

bool StartsAsKpack(absl::string_view start);

// Adds a unit for each bundle that was moved into the archive. kDataLoss for a
// damaged archive, kOutOfRange past a limit.
absl::Status ReadKpack(Bytes& bytes, Depth depth, v1::FileFacts& facts);

// The name under which archives hold the code of the library with this marker.
absl::StatusOr<std::string> ReadKpackMarker(Bytes& marker);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_FORMATS_KPACK_H_
