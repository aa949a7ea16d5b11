#ifndef GFXDEPOT_STORE_OPEN_H_
#define GFXDEPOT_STORE_OPEN_H_

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "os/file.h"
#include "store/store.h"

namespace gfxdepot::store {

struct StoreOptions {
  // Where a remote store's blobs are cached; one process owns the folder.
  // Empty for no cache.
  Path cache_folder;
  uint64_t cache_bytes = uint64_t{10} << 30;
};

// `location` is a folder, or s3://bucket/prefix with the AWS_* variables. An
// empty place becomes a store. kFailedPrecondition, with nothing changed, for a
// store of a newer format.
absl::StatusOr<std::unique_ptr<Store>> OpenStore(
    absl::string_view location, const StoreOptions& options = {});

}  // namespace gfxdepot::store

#endif  // GFXDEPOT_STORE_OPEN_H_
