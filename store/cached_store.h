#ifndef GFXDEPOT_STORE_CACHED_STORE_H_
#define GFXDEPOT_STORE_CACHED_STORE_H_

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "os/file.h"
#include "store/store.h"

namespace gfxdepot::store {

// Keeps the blobs last read from `origin` in `folder`, up to `limit` bytes,
// across restarts. Readers who want one blob at once share one read of it.
// Only blobs that match their digest are kept, and each copy is checked when it
// is read, so the cache never hides a repair. A failing disk only costs speed.
absl::StatusOr<std::unique_ptr<Store>> WithCache(std::unique_ptr<Store> origin,
                                                 const Path& folder,
                                                 uint64_t limit);

}  // namespace gfxdepot::store

#endif  // GFXDEPOT_STORE_CACHED_STORE_H_
