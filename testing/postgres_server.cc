#include "testing/postgres_server.h"

#include <pwd.h>
#include <unistd.h>

#include <csignal>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "os/error_posix.h"
#include "testing/ports.h"

namespace gfxdepot {
namespace {

// Where Debian 12 keeps them.
constexpr char kPrograms[] = "/usr/lib/postgresql/15/bin/";

}  // namespace

absl::StatusOr<PostgresServer> PostgresServer::Prepare() {
  // Another user must be able to reach it.
  ASSIGN_OR_RETURN(TempFolder folder, TempFolder::CreateIn("/tmp"));
  std::optional<Account> account;
  if (geteuid() == 0) {
    ASSIGN_OR_RETURN(account, FindAccount("nobody"));
    const passwd* owner = getpwnam("nobody");
    if (chown(folder.path().c_str(), owner->pw_uid, owner->pw_gid) != 0) {
      return SystemError("cannot hand over the database's folder");
    }
  }
  ASSIGN_OR_RETURN(const std::vector<int> ports, FreePorts(1));
  return PostgresServer(std::move(folder), ports[0], std::move(account));
}

absl::StatusOr<PostgresServer> PostgresServer::Start() {
  ASSIGN_OR_RETURN(PostgresServer server, Prepare());
  // A locale that does not sort by bytes, as most sites have.
  RETURN_IF_ERROR(server.Run({"initdb", "--username=test", "--auth=trust",
                              "--no-sync", "--encoding=UTF8", "--locale=C",
                              "--locale-provider=icu", "--icu-locale=en"}));
  RETURN_IF_ERROR(server.Restart());
  return server;
}

absl::StatusOr<std::string> PostgresServer::NewDatabase() {
  const std::string name = absl::StrCat("depot", ++databases_);
  RETURN_IF_ERROR(Run({"createdb", name}));
  return absl::StrCat("postgresql://test@", address(), "/", name);
}

std::string PostgresServer::address() const {
  return absl::StrCat("127.0.0.1:", port_);
}

absl::StatusOr<PostgresServer> PostgresServer::StartStandby() const {
  ASSIGN_OR_RETURN(PostgresServer standby, Prepare());
  RETURN_IF_ERROR(
      Run({"pg_basebackup", "--pgdata", standby.folder_.path() / "data",
           "--write-recovery-conf", "--checkpoint=fast", "--no-sync"}));
  RETURN_IF_ERROR(standby.Restart());
  return standby;
}

absl::Status PostgresServer::Demote() {
  ProcessOptions touch = Command({"postgres"});
  touch.arguments = {"touch", "data/standby.signal"};
  RETURN_IF_ERROR(RunProcess(touch).status());
  return Restart();
}

void PostgresServer::Crash() {
  if (!process_ || folder_.path().empty()) return;
  process_->Signal(SIGQUIT);
  process_->Wait(absl::Minutes(1));
  process_.reset();
}

absl::Status PostgresServer::Restart() {
  Crash();
  ASSIGN_OR_RETURN(process_,
                   Process::Start(Command({"postgres", "-h", "127.0.0.1",
                                           "--unix_socket_directories="})));
  return process_->AwaitLine("database system is ready to accept").status();
}

ProcessOptions PostgresServer::Command(
    std::vector<std::string> arguments) const {
  arguments[0].insert(0, kPrograms);
  return {.arguments = std::move(arguments),
          .environment = {{"PGDATA", folder_.path() / "data"},
                          {"PGHOST", "127.0.0.1"},
                          {"PGPORT", absl::StrCat(port_)},
                          {"PGUSER", "test"},
                          {"LC_ALL", "C"}},
          .account = account_,
          .folder = folder_.path()};
}

absl::Status PostgresServer::Run(std::vector<std::string> arguments) const {
  ASSIGN_OR_RETURN(const auto result,
                   RunProcess(Command(std::move(arguments))));
  return result.exit_code == 0 ? absl::OkStatus()
                               : absl::InternalError(result.errors);
}

}  // namespace gfxdepot
