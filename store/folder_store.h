#ifndef GFXDEPOT_STORE_FOLDER_STORE_H_
#define GFXDEPOT_STORE_FOLDER_STORE_H_

#include <memory>

#include "absl/status/statusor.h"
#include "os/file.h"
#include "store/store.h"

namespace gfxdepot::store {

// A store with one file for each blob. Creates the folder if need be.
absl::StatusOr<std::unique_ptr<Store>> OpenFolderStore(const Path& folder);

}  // namespace gfxdepot::store

#endif  // GFXDEPOT_STORE_FOLDER_STORE_H_
