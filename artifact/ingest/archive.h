// Reads the members of a folder, an archive or a single binary. The only
// package that parses archives.

#ifndef GFXDEPOT_ARTIFACT_INGEST_ARCHIVE_H_
#define GFXDEPOT_ARTIFACT_INGEST_ARCHIVE_H_

#include <cstdint>
#include <functional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "artifact/formats/bytes.h"
#include "artifact/pieces.h"
#include "os/file.h"

namespace gfxdepot::artifact {

enum class MemberKind { kFile, kFolder, kLink, kHardLink, kSpecial };

// As the archive has it: nothing here has been checked.
struct Member {
  std::string name;
  MemberKind kind = MemberKind::kFile;
  uint32_t mode = 0;
  // Of either kind of link. A file has one if it also gives its content to an
  // earlier member, which is how an rpm stores hard links.
  std::string link_target = {};
  uint64_t size = 0;
  // A file's content is either on disk, or in `read` until the visit ends.
  Path on_disk = {};
  ReadSome read = {};
};

using VisitMember = absl::FunctionRef<absl::Status(const Member&)>;
using SkipFolder = absl::FunctionRef<bool(const std::string& name)>;

// Visits the members in order, on this thread, and passes on `visit`'s failure.
// The format is known by content. kDataLoss, with a reason and the cause in
// words, for a file that is no readable archive; kOutOfRange past a limit on
// the number of members or their size. Returns what a package calls its own
// version, which is empty for other archives. Of a folder on disk that `skips`
// holds for, the content is not listed.
absl::StatusOr<std::string> ReadMembers(const Path& path,
                                        const Progress& progress,
                                        SkipFolder skips, VisitMember visit);

// Whether ReadMembers may find members in a file whose first bytes, up to
// kArchiveMarkReach of them, are these.
inline constexpr size_t kArchiveMarkReach = 512;
bool StartsAsArchive(absl::string_view start);

// The readers behind ReadMembers, and what they share.

// Told how many of the archive's own bytes have been read.
using Advance = std::function<void(uint64_t position)>;

// kDataLoss with the reason DAMAGED_ARCHIVE.
absl::Status DamagedArchive(absl::string_view cause);
absl::Status EncryptedArchive();
absl::Status UnsupportedArchive(absl::string_view cause);
absl::Status VolumeOfArchive();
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

#endif  // GFXDEPOT_ARTIFACT_INGEST_ARCHIVE_H_
