// The bits that tell a file's type in a mode, as archives record it.

#ifndef GFXDEPOT_ARTIFACT_FORMATS_UNIX_MODE_H_
#define GFXDEPOT_ARTIFACT_FORMATS_UNIX_MODE_H_

#include <cstdint>

#include "os/lookup.h"

namespace gfxdepot::artifact {

inline constexpr uint32_t kUnixTypeMask = 0170000;

constexpr uint32_t UnixTypeBits(FileType type) {
  if (type == FileType::kRegular) return 0100000;
  if (type == FileType::kFolder) return 0040000;
  return type == FileType::kLink ? 0120000 : 0010000;
}

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_FORMATS_UNIX_MODE_H_
