// Clang's offload bundles, plain and compressed.

#ifndef GFXDEPOT_ARTIFACT_FORMATS_BUNDLE_H_
#define GFXDEPOT_ARTIFACT_FORMATS_BUNDLE_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "artifact/formats/bytes.h"
#include "artifact/formats/code_object.h"
#include "proto/manifest.pb.h"

namespace gfxdepot::artifact {

bool StartsAsBundle(absl::string_view start);

// Adds a unit for each bundle in that range of `file`, in which only zeros may
// lie between them. kDataLoss for anything else, kOutOfRange past a limit.
absl::Status ReadBundles(Bytes& file, uint64_t offset, uint64_t size,
                         Depth depth, v1::FileFacts& facts);

// The bytes with which a plain bundle of these entries starts.
std::string BundleTable(const v1::CodeUnit& unit);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_FORMATS_BUNDLE_H_
