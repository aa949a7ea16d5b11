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

  // Stops it with no checkpoint, so that it must recover from its log.
  void Crash();
  absl::Status Restart();

 private:
  PostgresServer(TempFolder folder, int port, std::optional<Account> account)
      : folder_(std::move(folder)), port_(port), account_(std::move(account)) {}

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
