// AMD GPU code objects: ELF files for the machine EM_AMDGPU.

#ifndef GFXDEPOT_ARTIFACT_FORMATS_CODE_OBJECT_H_
#define GFXDEPOT_ARTIFACT_FORMATS_CODE_OBJECT_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "artifact/formats/bytes.h"
#include "gpu/target.h"
#include "proto/manifest.pb.h"

namespace gfxdepot::artifact {

// How much of a file a scan reads.
enum class Depth {
  // Enough to know its targets.
  kHeaders,
  // Also counts kernels, and reads Tensile shards and small compressed bundles
  // to their ends to find damage.
  kFull,
};

bool StartsAsCodeObject(absl::string_view start);

// By its header alone, whether or not the rest is whole.
absl::StatusOr<gpu::Target> ReadFlaggedTarget(Bytes& bytes);

// Reads only forwards. kDataLoss for anything but a whole code object.
absl::StatusOr<v1::CodeEntry> ReadCodeObject(Bytes& bytes, Depth depth);

// Fills in `entry` from the code that a container lists under `label`, such as
// "hipv4-amdgcn-amd-amdhsa--gfx1030". Damage, or code for another target,
// becomes the entry's fault.
absl::Status ReadLabelledCode(absl::string_view label, Bytes& bytes,
                              Depth depth, v1::CodeEntry& entry);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_FORMATS_CODE_OBJECT_H_
