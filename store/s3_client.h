// Signed requests to one S3 bucket.

#ifndef GFXDEPOT_STORE_S3_CLIENT_H_
#define GFXDEPOT_STORE_S3_CLIENT_H_

#include <atomic>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/synchronization/mutex.h"
#include "store/s3_settings.h"

namespace gfxdepot::store {

struct S3Request {
  enum class Method { kGet, kHead, kPut, kDelete };

  Method method = Method::kGet;
  // With the prefix. Empty for the bucket itself.
  std::string key = {};
  // Sorted, as the signature requires; libcurl would not sort it.
  std::map<std::string, std::string> query = {};
  absl::string_view body = {};
  // Part of a long job, which a failure would end.
  bool patient = false;
};

struct S3Reply {
  std::string body;
  // An earlier try got no sure answer, so S3 may still act on that one.
  bool after_doubtful_try = false;
};

// Thread-safe. Connections are kept and reused.
class S3Client {
 public:
  explicit S3Client(S3Settings settings);

  const S3Settings& settings() const { return settings_; }

  // kNotFound for a missing key. kUnavailable for all else: with the reason
  // STORE_UNAVAILABLE when more tries have not helped, and STORE_REFUSED when
  // the credentials, the bucket or the request are wrong.
  absl::StatusOr<S3Reply> Send(const S3Request& request);

  void StopWaiting() { stop_.request_stop(); }

 private:
  using Handle = std::unique_ptr<void, void (*)(void*)>;
  struct Try;

  Handle TakeHandle();
  // The newest ones. After a refusal it looks for others at once.
  S3Credentials Credentials(bool refused);
  Try SendOnce(const S3Request& request, const S3Credentials& credentials);
  Try SendWithRenewal(const S3Request& request);

  const S3Settings settings_;
  std::stop_source stop_;
  // The last request ran out of tries, so the next ones get a single try.
  std::atomic<bool> down_ = false;
  absl::Mutex credentials_mutex_;
  S3Credentials credentials_ ABSL_GUARDED_BY(credentials_mutex_) =
      settings_.credentials;
  absl::Time last_renewal_ ABSL_GUARDED_BY(credentials_mutex_);
  absl::Mutex mutex_;
  std::vector<Handle> idle_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace gfxdepot::store

#endif  // GFXDEPOT_STORE_S3_CLIENT_H_
