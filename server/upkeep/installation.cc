#include "server/upkeep/installation.h"

#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "db/schema.h"
#include "os/lookup.h"
#include "server/access/access_handlers.h"
#include "store/open.h"

namespace gfxdepot::server {
namespace {

std::string CatalogOf(const Installation& installation) {
  return installation.db.empty() ? (installation.data / "catalog.db").string()
                                 : installation.db;
}

std::string StoreOf(const Installation& installation) {
  return installation.store.empty() ? (installation.data / "store").string()
                                    : installation.store;
}

}  // namespace

absl::StatusOr<File> LockDataFolder(const Path& data) {
  RETURN_IF_ERROR(MakeFolders(data, FileAccess::kPrivate));
  ASSIGN_OR_RETURN(File folder, File::Open(data, OpenMode::kLockFolder));
  const absl::Status locked = folder.TryLock();
  if (absl::IsAborted(locked)) {
    return absl::FailedPreconditionError(
        absl::StrCat("another gfxdepot is using ", data.string(),
                     "; stop it, or choose another folder"));
  }
  RETURN_IF_ERROR(locked);
  return folder;
}

absl::Status MakePrivate(const Installation& installation) {
  std::vector<std::pair<const char*, uint32_t>> modes;
  if (installation.db.empty()) {
    modes = {{"catalog.db", 0600}, {"catalog.db-wal", 0600}};
  }
  if (installation.store.empty()) modes.emplace_back("store", 0700);
  for (const auto& [name, mode] : modes) {
    if (!Exists(installation.data / name)) continue;
    ASSIGN_OR_RETURN(const File file,
                     File::Open(installation.data / name, OpenMode::kRead));
    RETURN_IF_ERROR(file.SetMode(mode));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Backend>> OpenUnpaired(
    const Installation& installation, Settings settings) {
  if (!installation.db.empty() && !db::IsPostgresUrl(installation.db)) {
    return absl::InvalidArgumentError(
        "write the database as postgresql://USER@HOST:PORT/NAME, or leave it "
        "out for SQLite in the data folder");
  }
  const Path catalog_file = CatalogOf(installation);
  // SQLite gives its other files the same mode.
  if (installation.db.empty() && !Exists(catalog_file)) {
    RETURN_IF_ERROR(
        File::Open(catalog_file, OpenMode::kCreate, FileAccess::kPrivate)
            .status());
  }
  ASSIGN_OR_RETURN(auto catalog, db::OpenCatalog(CatalogOf(installation),
                                                 installation.db_limits));
  store::StoreOptions options;
  if (installation.cache_bytes > 0) {
    options = {installation.data / "cache", installation.cache_bytes};
  }
  ASSIGN_OR_RETURN(auto store,
                   store::OpenStore(StoreOf(installation), options));
  return std::make_unique<Backend>(std::move(catalog), std::move(store),
                                   std::move(settings));
}

absl::Status ClaimStore(store::Store& store, const std::string& catalog_id) {
  ASSIGN_OR_RETURN(const std::string owner, store.Owner());
  if (owner.empty()) return store.SetOwner(catalog_id);
  if (absl::StripAsciiWhitespace(owner) == catalog_id) return absl::OkStatus();
  return WithReason(
      absl::FailedPreconditionError(
          "the store belongs to another catalog, whose pieces a collection "
          "would delete; check --data, --db and --store, or remove the "
          "store's file \"owner\" if that catalog is lost"),
      "FOREIGN_STORE");
}

absl::StatusOr<std::unique_ptr<Backend>> OpenOrCreate(
    const Installation& installation, Settings settings) {
  ASSIGN_OR_RETURN(auto backend,
                   OpenUnpaired(installation, std::move(settings)));
  ASSIGN_OR_RETURN(const auto identity,
                   backend->catalog().Write(db::EnsureIdentity));
  ASSIGN_OR_RETURN(const std::string owner, backend->store().Owner());
  if (owner.empty() && identity.has_store) {
    return WithReason(
        absl::FailedPreconditionError(absl::StrCat(
            "the catalog's pieces are not in ", StoreOf(installation),
            "; give its --store. If that is lost, write ", identity.id,
            " to the file \"owner\" in this one, and upload again")),
        "FOREIGN_STORE");
  }
  RETURN_IF_ERROR(ClaimStore(backend->store(), identity.id));
  if (!identity.has_store) {
    RETURN_IF_ERROR(backend->catalog().Write(db::NoteStore));
  }
  return backend;
}

absl::StatusOr<std::unique_ptr<Backend>> OpenExisting(
    const Installation& installation) {
  if (installation.db.empty() && !Exists(CatalogOf(installation))) {
    return absl::NotFoundError(absl::StrCat(
        "cannot see a catalog in ", installation.data.string(),
        "; run this as the server's user, with its --data, --db and --store"));
  }
  return OpenOrCreate(installation);
}

absl::Status ResetAdminToken(const Installation& installation) {
  ASSIGN_OR_RETURN(const auto backend, OpenExisting(installation));
  return IssueAdminToken(*backend, installation.admin_token_file(),
                         /*replace=*/true)
      .status();
}

}  // namespace gfxdepot::server
