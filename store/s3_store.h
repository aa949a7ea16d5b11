#ifndef GFXDEPOT_STORE_S3_STORE_H_
#define GFXDEPOT_STORE_S3_STORE_H_

#include <memory>

#include "absl/status/statusor.h"
#include "store/s3_client.h"
#include "store/store.h"

namespace gfxdepot::store {

// A store with one object for each blob. The bucket must exist.
absl::StatusOr<std::unique_ptr<Store>> OpenS3Store(S3Settings settings);

}  // namespace gfxdepot::store

#endif  // GFXDEPOT_STORE_S3_STORE_H_
