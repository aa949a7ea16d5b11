#include "store/open.h"

#include <string>

#include "store/folder_store.h"

namespace gfxdepot::store {

absl::StatusOr<std::unique_ptr<Store>> OpenStore(absl::string_view location,
                                                 const StoreOptions&) {
  return OpenFolderStore(std::string(location));
}

}  // namespace gfxdepot::store
