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

// A part is a stretch of a frame that is arriving in several requests. Its
// "digest" is random.
enum class BlobKind { kPiece, kManifest, kPart };

// Where a blob lies. The same content gets a later generation while a delete
// may still strike the earlier ones; see server/backend/blobs.h.
struct Key {
  // "pieces/3/3fa9...", and "pieces/3/3fa9....1" in generation 1.
  std::string Name() const;

  friend bool operator==(const Key&, const Key&) = default;

  BlobKind kind;
  // Of the frame's content. Whoever puts it has verified that.
  Digest digest;
  uint32_t generation = 0;
};

struct Blob {
  Key key;
  absl::string_view frame;
};

// Thread-safe, and several processes may share one location. Every call gives
// kUnavailable while a remote store is down, and works again once it is back.
class Store {
 public:
  using Visitor = std::function<absl::Status(const Key&, uint64_t size)>;

  virtual ~Store() = default;

  // On success all the blobs are durable. On failure any of them may be there,
  // each one whole. An existing blob is replaced, which heals a damaged one.
  virtual absl::Status Put(absl::Span<const Blob> blobs) = 0;

  // The frame, unverified. kNotFound if there is none.
  virtual absl::StatusOr<std::string> Get(const Key& key) = 0;

  // Those that are not stored, in the order given. The others are durable.
  virtual absl::StatusOr<std::vector<Key>> Missing(
      absl::Span<const Key> keys) = 0;

  // Visits each blob with its stored size, in no fixed order, until `visit`
  // fails. `visit` may call the store.
  virtual absl::Status List(BlobKind kind, const Visitor& visit) = 0;

  // Durable on return. A blob that is not there is no error. Gives the keys
  // that a request of this call may yet strike; after a failure, any may be.
  virtual absl::StatusOr<std::vector<Key>> Delete(
      absl::Span<const Key> keys) = 0;

  // The id of the catalog whose blobs these are; empty until one is set.
  virtual absl::StatusOr<std::string> Owner() = 0;
  virtual absl::Status SetOwner(const std::string& id) = 0;

  // Whether the store can be reached now.
  virtual absl::Status Check() = 0;

  // Removes what writers that died have left, if last written before `cutoff`.
  virtual absl::Status RemoveDrafts(absl::Time cutoff) = 0;

  // The same store for jobs that go through all of it: it has no cache, and
  // waits for minutes while a remote store is busy or away.
  virtual Store& ForUpkeep() { return *this; }

  // Drops any cached copies.
  virtual void Uncache(absl::Span<const Key> /*keys*/) {}

  // Calls that wait for a remote store give up, now and from now on.
  virtual void StopWaiting() {}
};

}  // namespace gfxdepot::store

#endif  // GFXDEPOT_STORE_STORE_H_
