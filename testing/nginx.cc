#include "testing/nginx.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "base/status.h"
#include "testing/ports.h"

namespace gfxdepot {
namespace {

constexpr char kSettings[] = R"(
daemon off;
master_process off;
pid nginx.pid;
error_log stderr notice;
events {}
http {
  error_log stderr;
  access_log off;
  client_body_temp_path body;
  proxy_temp_path proxy;
  fastcgi_temp_path fastcgi;
  scgi_temp_path scgi;
  uwsgi_temp_path uwsgi;
  upstream depot { server $0; }
  server {
    listen $1 http2;
    location / { grpc_pass grpc://depot; $2 }
  }
}
)";

}  // namespace

absl::StatusOr<Nginx> Nginx::Start(const std::vector<std::string>& servers,
                                   const std::string& directives) {
  const auto program = GetVariable("GFXDEPOT_NGINX");
  if (!program) return absl::FailedPreconditionError("use ./dev test --all");
  ASSIGN_OR_RETURN(TempFolder folder, TempFolder::Create());
  ASSIGN_OR_RETURN(const std::vector<int> ports, FreePorts(1));
  const std::string address = absl::StrCat("127.0.0.1:", ports[0]);
  RETURN_IF_ERROR(WriteFileDurably(
      folder.path() / "nginx.conf",
      absl::Substitute(kSettings, absl::StrJoin(servers, "; server "), address,
                       directives)));
  ASSIGN_OR_RETURN(
      Process process,
      Process::Start({.arguments = {*program, "-e", "stderr", "-p",
                                    folder.path(), "-c", "nginx.conf"}}));
  // It listens before it says so.
  RETURN_IF_ERROR(process.AwaitLine("event method").status());
  return Nginx{address, std::move(folder), std::move(process)};
}

}  // namespace gfxdepot
