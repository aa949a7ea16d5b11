// The readers behind ReadMembers.

#ifndef GFXDEPOT_ARTIFACT_INGEST_READERS_H_
#define GFXDEPOT_ARTIFACT_INGEST_READERS_H_

#include <cstdint>
#include <functional>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "artifact/ingest/archive.h"

namespace gfxdepot::artifact {

// Told how many of the archive's own bytes have been read.
using Advance = std::function<void(uint64_t position)>;

// kDataLoss with the reason DAMAGED_ARCHIVE.
absl::Status DamagedArchive(absl::string_view cause);
absl::Status EncryptedArchive();
absl::Status UnsupportedArchive(absl::string_view cause);
absl::Status NotAnArchive(absl::string_view cause);

// kOutOfRange if an archive of `packed` bytes may not hold that much.
absl::Status CheckTotals(uint64_t members, uint64_t unpacked, uint64_t packed);

absl::Status ReadZip(const Path& path, uint64_t size, const Advance& advance,
                     VisitMember visit);

// 7z and rar, which are read by seeking.
absl::Status ReadSeekable(const File& file, const Advance& advance,
                          VisitMember visit);

// tar, bare or compressed, and rpm.
absl::Status ReadTar(const ReadSome& input, VisitMember visit);

// Returns the package's version.
absl::StatusOr<std::string> ReadDeb(const ReadSome& input, VisitMember visit);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_INGEST_READERS_H_
