// Signed requests to one S3 bucket.

#ifndef GFXDEPOT_STORE_S3_CLIENT_H_
#define GFXDEPOT_STORE_S3_CLIENT_H_

#include <atomic>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/synchronization/mutex.h"

namespace gfxdepot::store {

struct S3Settings {
  // Reads s3://bucket/prefix and the AWS_* variables, the only source of
  // credentials. kInvalidArgument names what is missing or malformed.
  static absl::StatusOr<S3Settings> For(absl::string_view location);

  // "s3://bucket/prefix", for messages.
  std::string location;
  // Without a final slash.
  std::string bucket_url;
  // Empty, or with a final slash.
  std::string prefix;
  std::string region;
  std::string access_key;
  std::string secret_key;
  std::string session_token;
  std::string ca_bundle;
};

struct S3Request {
  enum class Method { kGet, kHead, kPut, kDelete };

  Method method = Method::kGet;
  // With the prefix. Empty for the bucket itself.
  std::string key = {};
  // Sorted, as the signature requires; libcurl would not sort it.
  std::map<std::string, std::string> query = {};
  absl::string_view body = {};
};

// Thread-safe. Connections are kept and reused.
class S3Client {
 public:
  explicit S3Client(S3Settings settings);

  const S3Settings& settings() const { return settings_; }

  // The reply's body. kNotFound for a missing key, kUnavailable when retries
  // have not helped, kFailedPrecondition for any other refusal.
  absl::StatusOr<std::string> Send(const S3Request& request);

 private:
  using Handle = std::unique_ptr<void, void (*)(void*)>;

  Handle TakeHandle();
  absl::StatusOr<std::string> SendOnce(const S3Request& request);

  const S3Settings settings_;
  // The last request ran out of retries, so the next ones get a single try.
  std::atomic<bool> down_ = false;
  absl::Mutex mutex_;
  std::vector<Handle> idle_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace gfxdepot::store

#endif  // GFXDEPOT_STORE_S3_CLIENT_H_
