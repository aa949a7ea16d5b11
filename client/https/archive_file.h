// An archive on this machine, whether it was named by a path or by a URL.

#ifndef GFXDEPOT_CLIENT_HTTPS_ARCHIVE_FILE_H_
#define GFXDEPOT_CLIENT_HTTPS_ARCHIVE_FILE_H_

#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "artifact/pieces.h"
#include "base/digest.h"
#include "client/https/checksum.h"
#include "client/https/https_client.h"
#include "os/work_folder.h"

namespace gfxdepot::client {

struct DownloadOptions {
  HttpsOptions https = {};
  // What the file must have, also one that is not downloaded.
  std::optional<Digest> sha256 = {};
  // How long to keep trying while no more of the file arrives.
  absl::Duration retry_time = absl::Seconds(30);
  // Hears of each failure that is about to be tried again.
  std::function<void(absl::string_view)> on_retry = [](absl::string_view) {};
  std::function<void(absl::string_view)> on_note = [](absl::string_view) {};
  // Counts the bytes that this run has to download.
  artifact::Progress progress = [](uint64_t, uint64_t) {};
};

class ArchiveFile {
 public:
  // A download that breaks goes on where it was, in this call or a later one,
  // if the server's validator or `sha256` can show that it is still one file.
  // kUnavailable if the server stays away, and kDataLoss for a web page or a
  // wrong checksum. No message has a URL's secrets.
  static absl::StatusOr<ArchiveFile> Obtain(const std::string& place,
                                            const DownloadOptions& options);

  // A download has the name that its server gives it, and goes with this
  // object.
  const Path& path() const { return path_; }

 private:
  ArchiveFile(Path path, std::optional<WorkFolder> folder)
      : path_(std::move(path)), folder_(std::move(folder)) {}

  Path path_;
  std::optional<WorkFolder> folder_;
};

}  // namespace gfxdepot::client

#endif  // GFXDEPOT_CLIENT_HTTPS_ARCHIVE_FILE_H_
