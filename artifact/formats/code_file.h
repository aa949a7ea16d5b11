// The device code in a file on disk.

#ifndef GFXDEPOT_ARTIFACT_FORMATS_CODE_FILE_H_
#define GFXDEPOT_ARTIFACT_FORMATS_CODE_FILE_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "artifact/formats/bytes.h"
#include "base/path.h"
#include "gpu/target.h"
#include "proto/manifest.pb.h"

namespace gfxdepot::artifact {

// As ScanFile, for the headers alone. Damage is the facts' fault, not a status.
absl::StatusOr<v1::FileFacts> ScanFileAt(const Path& path);

// One code object of a kpack archive.
struct KpackEntry {
  // The binary that it was moved out of, as HostBinary.kpack_name has it.
  absl::string_view binary;
  gpu::Target target;
  // Expanded as it is read, and so only forwards.
  Bytes& code;
};

// Gives `take` each code object, in the order of the file. kDataLoss for a
// damaged archive.
absl::Status ForEachKpackEntry(
    Bytes& archive, absl::FunctionRef<absl::Status(const KpackEntry&)> take);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_FORMATS_CODE_FILE_H_
