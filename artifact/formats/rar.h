// What a RAR archive's headers say. libarchive, which unpacks it, takes a
// volume or encrypted data for damage.

#ifndef GFXDEPOT_ARTIFACT_FORMATS_RAR_H_
#define GFXDEPOT_ARTIFACT_FORMATS_RAR_H_

#include "absl/status/statusor.h"
#include "artifact/formats/bytes.h"

namespace gfxdepot::artifact {

enum class RarKind { kWhole, kVolume, kEncrypted };

// Of version 4 or 5. kDataLoss if it is cut short.
absl::StatusOr<RarKind> ExamineRar(Bytes& archive);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_FORMATS_RAR_H_
