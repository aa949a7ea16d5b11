// Reads the members of a folder, an archive or a single binary. The only
// package that parses archives.

#ifndef GFXDEPOT_ARTIFACT_INGEST_ARCHIVE_H_
#define GFXDEPOT_ARTIFACT_INGEST_ARCHIVE_H_

#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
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

// Visits the members in order, on this thread, and passes on `visit`'s failure.
// The format is known by content. kDataLoss, with a reason and the cause in
// words, for a file that is no readable archive; kOutOfRange past a limit on
// the number of members or their size. Returns what a package calls its own
// version, which is empty for other archives.
absl::StatusOr<std::string> ReadMembers(const Path& path,
                                        const Progress& progress,
                                        VisitMember visit);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_INGEST_ARCHIVE_H_
