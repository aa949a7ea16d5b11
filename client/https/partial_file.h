// A download on disk, as far as it has come. In its folder, `file/NAME` has the
// bytes, and `about` says what they are the start of. That is removed before
// other bytes take their place, so after a crash it is true or absent.

#ifndef GFXDEPOT_CLIENT_HTTPS_PARTIAL_FILE_H_
#define GFXDEPOT_CLIENT_HTTPS_PARTIAL_FILE_H_

#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "client/https/https_client.h"
#include "os/file.h"

namespace gfxdepot::client {

class PartialFile {
 public:
  // Takes up what an earlier run left in the folder, if that is sound.
  explicit PartialFile(Path folder);

  // Drops what it holds, to hold that file from its start.
  absl::Status Begin(const RemoteFile& remote);
  absl::Status Discard();

  // The rest need a Begin, of this run or an earlier one.
  absl::Status Write(uint64_t offset, absl::string_view bytes);
  // Gives it the mode that a file from a browser has, which is part of the id
  // of an artifact that is one binary. Its folder keeps it private.
  absl::Status Finish() const;

  const RemoteFile& remote() const { return remote_; }
  Path path() const { return folder_ / "file" / remote_.name; }
  // 0 if nothing has begun.
  uint64_t size() const { return size_; }

 private:
  absl::Status TakeUp();

  const Path folder_;
  RemoteFile remote_;
  std::optional<File> file_;
  uint64_t size_ = 0;
};

}  // namespace gfxdepot::client

#endif  // GFXDEPOT_CLIENT_HTTPS_PARTIAL_FILE_H_
