// An installation: a catalog and a store, with a data folder that holds both by
// default.

#ifndef GFXDEPOT_SERVER_INSTALLATION_H_
#define GFXDEPOT_SERVER_INSTALLATION_H_

#include <cstdint>
#include <memory>
#include <string>

#include "base/file.h"
#include "server/core/backend.h"

namespace gfxdepot::server {

struct Installation {
  Path admin_token_file() const { return data / "admin.token"; }

  Path data;
  // A postgresql:// URL; empty for SQLite in `data`.
  std::string db = {};
  // A folder or an s3:// URL; empty for a folder in `data`.
  std::string store = {};
  // Of a remote store's cache in `data`, which needs the lock; 0 for none.
  uint64_t cache_bytes = 0;
};

// Creates the data folder, for its owner alone, and keeps other servers and
// copies out of it while the result lives.
absl::StatusOr<File> LockDataFolder(const Path& data);

// Creates what is missing.
absl::StatusOr<std::unique_ptr<Backend>> OpenOrCreate(
    const Installation& installation, Settings settings = {});

// kNotFound where no server has ever run. A server may be running there now.
absl::StatusOr<std::unique_ptr<Backend>> OpenExisting(
    const Installation& installation);

// Replaces the token named "admin", and writes it to admin_token_file().
absl::Status ResetAdminToken(const Installation& installation);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_INSTALLATION_H_
