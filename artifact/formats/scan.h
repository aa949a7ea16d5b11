// From one file's bytes to the facts about it.

#ifndef GFXDEPOT_ARTIFACT_FORMATS_SCAN_H_
#define GFXDEPOT_ARTIFACT_FORMATS_SCAN_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "artifact/formats/bytes.h"
#include "artifact/formats/scanners.h"
#include "proto/manifest.pb.h"

namespace gfxdepot::artifact {

// Whether it starts as an ELF or PE file, a bundle or a kpack archive.
bool StartsAsBinary(absl::string_view start);

// Whether it is a library or a program whose first bundle is compressed. To
// scan it may take a window of 128 MiB.
bool HasCompressedBundles(Bytes& bytes);

// What people get in place of a file when a download goes wrong, with the next
// step; empty if a file that starts so is nothing of the kind.
std::string StandInOf(absl::string_view start);

// Whether the same bytes give the same facts under both names.
bool IsScannedAlike(absl::string_view path, absl::string_view other);

// Whether both can be scans of one sound file, perhaps of different depths.
bool FactsAgree(const v1::FileFacts& a, const v1::FileFacts& b);

// Code is known by its content, and Tensile's data by `path`. Damage becomes
// the facts' fault, and such a file offers no code. A status is for a limit
// (kOutOfRange) or a failure to read.
absl::StatusOr<v1::FileFacts> ScanFile(absl::string_view path, Bytes& bytes,
                                       Depth depth, Divider* divider = nullptr);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_FORMATS_SCAN_H_
