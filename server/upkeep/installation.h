// An installation: a catalog and a store, with a data folder that holds both by
// default.

#ifndef GFXDEPOT_SERVER_UPKEEP_INSTALLATION_H_
#define GFXDEPOT_SERVER_UPKEEP_INSTALLATION_H_

#include <cstdint>
#include <memory>
#include <string>

#include "client/local_server.h"
#include "os/file.h"
#include "proto/upkeep.pb.h"
#include "server/backend/backend.h"

namespace gfxdepot::server {

struct Installation {
  Path admin_token_file() const { return data / client::kAdminTokenFile; }

  Path data;
  // A postgresql:// URL; empty for SQLite in `data`.
  std::string db = {};
  // A folder or an s3:// URL; empty for a folder in `data`.
  std::string store = {};
  // Of a remote store's cache in `data`, which needs the lock; 0 for none.
  uint64_t cache_bytes = 0;
  db::Limits db_limits = {};
};

// Creates the data folder, for its owner alone, and keeps other servers and
// copies out of it while the result lives.
absl::StatusOr<File> LockDataFolder(const Path& data);

// Closes what the data folder holds of the catalog and the store to other
// users, who may be able to enter the folder itself. What is new always is.
absl::Status MakePrivate(const Installation& installation);

// For the target of a copy: as OpenOrCreate, but the store may be anyone's.
absl::StatusOr<std::unique_ptr<Backend>> OpenUnpaired(
    const Installation& installation, Settings settings = {});

// Marks the store as that catalog's. kFailedPrecondition if it is another's.
absl::Status ClaimStore(store::Store& store, const std::string& catalog_id);

// Creates what is missing. kFailedPrecondition for a catalog and a store that
// do not belong together.
absl::StatusOr<std::unique_ptr<Backend>> OpenOrCreate(
    const Installation& installation, Settings settings = {});

// kNotFound where no server has ever run. A server may be running there now.
absl::StatusOr<std::unique_ptr<Backend>> OpenExisting(
    const Installation& installation);

// Replaces the token named "admin", and writes it to admin_token_file().
absl::Status ResetAdminToken(const Installation& installation);

// Copies one installation to another: a backup, a restore, or a move to other
// engines. The source's server may be running.
//   1. Claim everything, so that no collection deletes a blob meanwhile.
//   2. Copy each blob that an artifact needs, unless the target has it intact,
//      and read it back. So a second run goes on where the first one stopped.
//   3. From one snapshot of the catalog, copy the blobs of any newer artifacts
//      and then, in one transaction, the rows.
// kFailedPrecondition, with nothing changed, unless the target is empty or an
// earlier copy of the source that has no history of its own. An artifact
// that the source cannot give whole is named in the report; its rows and its
// sound blobs are copied, so that another upload heals it there too.
absl::StatusOr<v1::CopyReport> CopyInstallation(Installation from,
                                                Installation to);

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_UPKEEP_INSTALLATION_H_
