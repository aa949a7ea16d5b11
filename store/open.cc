#include "store/open.h"

#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "base/status.h"

namespace gfxdepot::store {

absl::StatusOr<std::unique_ptr<Store>> OpenStore(absl::string_view location,
                                                 const StoreOptions& options) {
  if (!absl::StrContains(location, "://")) {
    return OpenFolderStore(std::string(location));
  }
  ASSIGN_OR_RETURN(S3Settings settings, S3Settings::For(location));
  ASSIGN_OR_RETURN(auto store, OpenS3Store(std::move(settings)));
  if (options.cache_folder.empty()) return store;
  return WithCache(std::move(store), options.cache_folder, options.cache_bytes);
}

}  // namespace gfxdepot::store
