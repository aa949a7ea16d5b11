// Where a server keeps pieces and manifests: zstd frames, by digest.

#ifndef GFXDEPOT_STORE_STORE_H_
#define GFXDEPOT_STORE_STORE_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "base/digest.h"

namespace gfxdepot::store {

enum class BlobKind { kPiece, kManifest };

struct Blob {
  // Of the frame's content. The caller has verified it.
  Digest digest;
  absl::string_view frame;
};

// Thread-safe, and several processes may share one location. Every call gives
// kUnavailable while a remote store is down, and works again once it is back.
class Store {
 public:
  using Visitor = std::function<absl::Status(const Digest&, uint64_t size)>;

  virtual ~Store() = default;

  // On success all the blobs are durable. On failure any of them may be there,
  // each one whole. An existing blob is replaced, which heals a damaged one.
  virtual absl::Status Put(BlobKind kind, absl::Span<const Blob> blobs) = 0;

  // The frame, unverified. kNotFound if there is none.
  virtual absl::StatusOr<std::string> Get(BlobKind kind,
                                          const Digest& digest) = 0;

  // Those that are not stored, in the order given. The others are durable.
  virtual absl::StatusOr<std::vector<Digest>> Missing(
      BlobKind kind, absl::Span<const Digest> digests) = 0;

  // Visits each blob with its stored size, in no fixed order, until `visit`
  // fails. `visit` may call the store.
  virtual absl::Status List(BlobKind kind, const Visitor& visit) = 0;

  // Durable on return. A blob that is not there is no error.
  virtual absl::Status Delete(BlobKind kind,
                              absl::Span<const Digest> digests) = 0;

  // The id of the catalog whose blobs these are; empty until one is set.
  virtual absl::StatusOr<std::string> Owner() = 0;
  virtual absl::Status SetOwner(const std::string& id) = 0;

  // Whether the store can be reached now.
  virtual absl::Status Check() = 0;

  // Removes what writers that died have left, if last written before `cutoff`.
  virtual absl::Status RemoveDrafts(absl::Time cutoff) = 0;

  // The same store without its cache, for reads that judge what is stored.
  virtual Store& Uncached() { return *this; }
};

}  // namespace gfxdepot::store

#endif  // GFXDEPOT_STORE_STORE_H_
