// Libraries and programs for the CPU.

#ifndef GFXDEPOT_ARTIFACT_FORMATS_HOST_BINARY_H_
#define GFXDEPOT_ARTIFACT_FORMATS_HOST_BINARY_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "artifact/formats/bytes.h"
#include "proto/manifest.pb.h"

namespace gfxdepot::artifact {

struct Range {
  uint64_t offset = 0;
  uint64_t size = 0;
};

struct HostLayout {
  v1::HostBinary binary;
  // The sections with its offload bundles and its kpack marker; empty if none.
  Range bundles;
  Range kpack_marker;
  // A change to any byte would break its Authenticode signature.
  bool is_signed = false;
};

// Both give nothing for a file that is no 64-bit library or program, and
// kDataLoss for a damaged one.
absl::StatusOr<std::optional<HostLayout>> ReadElf(Bytes& bytes);
absl::StatusOr<std::optional<HostLayout>> ReadPe(Bytes& bytes);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_FORMATS_HOST_BINARY_H_
