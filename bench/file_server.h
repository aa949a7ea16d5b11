#ifndef GFXDEPOT_BENCH_FILE_SERVER_H_
#define GFXDEPOT_BENCH_FILE_SERVER_H_

#include <string>

#include "absl/status/statusor.h"
#include "testing/background_process.h"

namespace gfxdepot::bench {

// nginx on a loopback port, as an admin would run it to hand out files.
struct WebServer {
  // Serves `folder`, and keeps its own files there too.
  static absl::StatusOr<WebServer> Start(const Path& nginx, const Path& folder);

  Process process;
  // Ends in a slash.
  std::string url;
};

}  // namespace gfxdepot::bench

#endif  // GFXDEPOT_BENCH_FILE_SERVER_H_
