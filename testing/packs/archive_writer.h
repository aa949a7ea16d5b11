// Archives for tests. Members are written as given, unsafe ones too.

#ifndef GFXDEPOT_TESTING_PACKS_ARCHIVE_WRITER_H_
#define GFXDEPOT_TESTING_PACKS_ARCHIVE_WRITER_H_

#include <sys/stat.h>

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "os/file.h"

namespace gfxdepot::fixtures {

struct Member {
  std::string name;
  // A link's is its target.
  std::string content = {};
  // As in st_mode.
  uint32_t mode = S_IFREG | 0644;
  bool is_hard_link = false;

  friend bool operator==(const Member&, const Member&) = default;
};

// All that a folder holds, sorted by name.
absl::StatusOr<std::vector<Member>> MembersOf(const Path& folder);

// The end of the name chooses the kind: .zip, .whl, .7z, .rar, .tar, .tar.gz,
// .tar.bz2, .tar.xz, .tar.zst, .rpm, or .deb, whose version is 1:2.3-4.
absl::Status WriteArchive(const Path& file, const std::vector<Member>& members);

}  // namespace gfxdepot::fixtures

#endif  // GFXDEPOT_TESTING_PACKS_ARCHIVE_WRITER_H_
