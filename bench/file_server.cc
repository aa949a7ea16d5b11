#include "bench/file_server.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "base/status.h"
#include "os/error_posix.h"

namespace gfxdepot::bench {
namespace {

// Paths are relative to the folder.
constexpr char kConfiguration[] = R"(
daemon off;
master_process off;
pid nginx.pid;
error_log stderr notice;
events {}
http {
  access_log off;
  sendfile on;
  client_body_temp_path temporary;
  fastcgi_temp_path temporary;
  proxy_temp_path temporary;
  scgi_temp_path temporary;
  uwsgi_temp_path temporary;
  server { listen 127.0.0.1:$0; root .; }
}
)";

// nginx cannot pick one itself.
absl::StatusOr<int> FreePort() {
  const int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const absl::Cleanup closer = [probe] { close(probe); };
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (bind(probe, generic, size) != 0 ||
      getsockname(probe, generic, &size) != 0) {
    return SystemError("cannot find a free port");
  }
  return ntohs(address.sin_port);
}

}  // namespace

absl::StatusOr<WebServer> WebServer::Start(const Path& nginx,
                                           const Path& folder) {
  ASSIGN_OR_RETURN(const int port, FreePort());
  RETURN_IF_ERROR(WriteFileDurably(folder / "nginx.conf",
                                   absl::Substitute(kConfiguration, port)));
  ASSIGN_OR_RETURN(Process process,
                   Process::Start({{nginx, "-e", "stderr", "-p", folder, "-c",
                                    "nginx.conf"}}));
  // It logs this once its socket is open.
  RETURN_IF_ERROR(process.AwaitLine("getrlimit").status());
  return WebServer{std::move(process),
                   absl::StrCat("http://127.0.0.1:", port, "/")};
}

}  // namespace gfxdepot::bench
