// A real PostgreSQL for tests tagged all_only, on loopback alone.

#ifndef GFXDEPOT_TESTING_POSTGRES_SERVER_H_
#define GFXDEPOT_TESTING_POSTGRES_SERVER_H_

#include <optional>
#include <string>
#include <vector>

#include "testing/background_process.h"

namespace gfxdepot {

class PostgresServer {
 public:
  static absl::StatusOr<PostgresServer> Start();
  PostgresServer(PostgresServer&&) = default;
  ~PostgresServer() { Crash(); }

  // Creates an empty database, and returns its URL.
  absl::StatusOr<std::string> NewDatabase();

  std::string address() const;

  // A second server that follows this one, once it has all that is there now.
  absl::StatusOr<PostgresServer> StartStandby() const;
  absl::Status Promote() const { return Run({"pg_ctl", "promote"}); }
  // Restarts it as a standby that follows nobody.
  absl::Status Demote();
  absl::Status Execute(const std::string& sql) const {
    return Run({"psql", "--dbname=postgres", "--command", sql});
  }

  // Stops it with no checkpoint, so that it must recover from its log.
  void Crash();
  absl::Status Restart();

 private:
  PostgresServer(TempFolder folder, int port, std::optional<Account> account)
      : folder_(std::move(folder)), port_(port), account_(std::move(account)) {}

  // With an empty folder and a port, but not running.
  static absl::StatusOr<PostgresServer> Prepare();

  // For one of PostgreSQL's programs.
  ProcessOptions Command(std::vector<std::string> arguments) const;
  absl::Status Run(std::vector<std::string> arguments) const;

  TempFolder folder_;
  int port_;
  // PostgreSQL refuses to run as root.
  std::optional<Account> account_;
  std::optional<Process> process_;
  int databases_ = 0;
};

}  // namespace gfxdepot

#endif  // GFXDEPOT_TESTING_POSTGRES_SERVER_H_
