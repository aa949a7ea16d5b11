#include "store/open.h"

#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "base/status.h"

namespace gfxdepot::store {

bool IsRemote(absl::string_view location) {
  return absl::StrContains(location, "://");
}

absl::StatusOr<std::unique_ptr<Store>> OpenStore(absl::string_view location,
                                                 const StoreOptions& options) {
  if (!IsRemote(location)) {
    return OpenFolderStore(std::string(location));
  }
  ASSIGN_OR_RETURN(S3Settings settings, S3Settings::For(location));
  ASSIGN_OR_RETURN(auto store, OpenS3Store(std::move(settings)));
  if (options.cache_folder.empty()) return store;
  return WithCache(std::move(store), options.cache_folder, options.cache_bytes);
}

}  // namespace gfxdepot::store
