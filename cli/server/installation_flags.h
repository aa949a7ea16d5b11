// The flags that say where a server keeps things.

#ifndef GFXDEPOT_CLI_SERVER_INSTALLATION_FLAGS_H_
#define GFXDEPOT_CLI_SERVER_INSTALLATION_FLAGS_H_

#include <string>

#include "cli/command.h"
#include "cli/server_flags.h"
#include "server/upkeep/installation.h"

namespace gfxdepot::cli {

class InstallationFlags {
 public:
  explicit InstallationFlags(Flags& flags) {
    flags.Add("--data", &data_, "The server's data folder", "DIR");
    flags.Add("--db", &db_,
              "A postgresql:// URL, in place of SQLite; give "
              "its password in PGPASSWORD or ~/.pgpass",
              "URL", "GFXDEPOT_DB");
    flags.Add("--store", &store_,
              "A folder or s3://BUCKET/PREFIX for the pieces, "
              "in place of the data folder",
              "PLACE", "GFXDEPOT_STORE");
  }

  server::Installation Get() const { return {data_, db_, store_}; }

 private:
  std::string data_ = DefaultDataFolder().string();
  std::string db_;
  std::string store_;
};

}  // namespace gfxdepot::cli

#endif  // GFXDEPOT_CLI_SERVER_INSTALLATION_FLAGS_H_
