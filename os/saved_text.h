// Small text files that people edit: settings, tokens and keys.

#ifndef GFXDEPOT_OS_SAVED_TEXT_H_
#define GFXDEPOT_OS_SAVED_TEXT_H_

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"
#include "os/file.h"

namespace gfxdepot {

// The file without what editors and web pages bring in: it has no byte order
// mark, its lines end in "\n", and no-break spaces are plain ones.
absl::StatusOr<std::string> ReadSavedText(const Path& file, size_t limit);

}  // namespace gfxdepot

#endif  // GFXDEPOT_OS_SAVED_TEXT_H_
