#include "tests/harness/test_server.h"

#include <csignal>

#include "base/status.h"
#include "re2/re2.h"

namespace gfxdepot::tests {

absl::StatusOr<TestServer> TestServer::Start(Options options) {
  TestServer server;
  server.options_ = std::move(options);
  if (server.data().empty()) {
    ASSIGN_OR_RETURN(server.folder_, TempFolder::Create());
    server.options_.data = server.folder_->path() / "data";
  }
  RETURN_IF_ERROR(server.Restart());
  return server;
}

EnvironmentChanges TestServer::environment(EnvironmentChanges more) const {
  more.insert({{"GFXDEPOT_SERVER", address_},
               {"GFXDEPOT_TOKEN_FILE", admin_token_file()}});
  return more;
}

ProcessResult TestServer::Run(const Arguments& arguments,
                              EnvironmentChanges more) const {
  return RunGfxdepot(arguments, environment(std::move(more)));
}

void TestServer::Kill() {
  if (!process_) return;
  process_->Signal(SIGKILL);
  process_->Wait();
}

ProcessResult TestServer::Stop() {
  process_->Signal(SIGTERM);
  return process_->Wait(absl::Minutes(1));
}

absl::Status TestServer::Restart() {
  Kill();
  Arguments arguments = {"serve",
                         "--data",
                         data(),
                         "--listen",
                         address_,
                         "--http",
                         http_url_.substr(http_url_.rfind('/') + 1)};
  arguments.insert(arguments.end(), options_.flags.begin(),
                   options_.flags.end());
  ASSIGN_OR_RETURN(process_,
                   Process::Start(Gfxdepot(arguments, options_.environment)));
  ASSIGN_OR_RETURN(const std::string line, process_->AwaitLine("listening on"));
  if (!RE2::PartialMatch(line, R"(listening on (\S+);.* at (\S+))", &address_,
                         &http_url_)) {
    return absl::InternalError("no addresses in: " + line);
  }
  return absl::OkStatus();
}

}  // namespace gfxdepot::tests
