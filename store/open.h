// Opening a store: by its location, or as one particular kind.

#ifndef GFXDEPOT_STORE_OPEN_H_
#define GFXDEPOT_STORE_OPEN_H_

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "os/file.h"
#include "store/s3_settings.h"
#include "store/store.h"

namespace gfxdepot::store {

struct StoreOptions {
  // Where a remote store's blobs are cached; one process owns the folder.
  // Empty for no cache.
  Path cache_folder;
  uint64_t cache_bytes = uint64_t{10} << 30;
};

bool IsRemote(absl::string_view location);

// `location` is a folder, or s3://bucket/prefix with the AWS_* variables. An
// empty place becomes a store. kFailedPrecondition, with nothing changed, for a
// store of a newer format.
absl::StatusOr<std::unique_ptr<Store>> OpenStore(
    absl::string_view location, const StoreOptions& options = {});

// A store with one file for each blob. Creates the folder if need be.
absl::StatusOr<std::unique_ptr<Store>> OpenFolderStore(const Path& folder);

// A store with one object for each blob. The bucket must exist.
absl::StatusOr<std::unique_ptr<Store>> OpenS3Store(S3Settings settings);

// Keeps the blobs last read from `origin` in `folder`, up to `limit` bytes,
// across restarts. Readers who want one blob at once share one read of it.
// Only blobs that match their digest are kept, and each copy is checked when it
// is read, so the cache never hides a repair. A failing disk only costs speed.
absl::StatusOr<std::unique_ptr<Store>> WithCache(std::unique_ptr<Store> origin,
                                                 const Path& folder,
                                                 uint64_t limit);

}  // namespace gfxdepot::store

#endif  // GFXDEPOT_STORE_OPEN_H_
