// What a 7z archive asks of its reader. libarchive, which unpacks it, takes
// whatever memory the archive names.

#ifndef GFXDEPOT_ARTIFACT_FORMATS_SEVEN_ZIP_H_
#define GFXDEPOT_ARTIFACT_FORMATS_SEVEN_ZIP_H_

#include "absl/status/statusor.h"
#include "artifact/formats/bytes.h"

namespace gfxdepot::artifact {

// Whether a failure to unpack its data shows that it is damaged: true if it has
// only the everyday coders. kOutOfRange if the decoders of any of its blocks
// need more than kMaxSevenZipMemory. kDataLoss if its header is damaged, and
// kUnimplemented if that is encrypted or compressed by anything but LZMA.
absl::StatusOr<bool> ExamineSevenZip(Bytes& archive);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_FORMATS_SEVEN_ZIP_H_
