// Where an S3 store is, and the credentials for it, as Amazon's own tools find
// them.

#ifndef GFXDEPOT_STORE_S3_SETTINGS_H_
#define GFXDEPOT_STORE_S3_SETTINGS_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"

namespace gfxdepot::store {

struct S3Credentials {
  // From the AWS_* variables, or else from the profile in the credentials file
  // or the config file: its keys, or what its credential_process prints.
  // kInvalidArgument names what is missing or malformed, and quotes no secret.
  static absl::StatusOr<S3Credentials> Find();

  std::string access_key;
  std::string secret_key;
  std::string session_token = {};
  // When to look for newer ones.
  absl::Time renew_time = absl::InfiniteFuture();
};

struct S3Settings {
  // Reads s3://bucket/prefix and the AWS_* variables. kInvalidArgument names
  // what is missing or malformed.
  static absl::StatusOr<S3Settings> For(absl::string_view location);

  // "s3://bucket/prefix", for messages.
  std::string location;
  // Without a final slash.
  std::string bucket_url;
  // Empty, or with a final slash.
  std::string prefix;
  std::string region;
  std::string ca_bundle;
  // The first ones.
  S3Credentials credentials;
  // How long a request goes on trying while S3 says that it is busy.
  absl::Duration busy_patience = absl::Seconds(15);
  // How long a patient one does, also while S3 is away.
  absl::Duration long_patience = absl::Minutes(3);
};

}  // namespace gfxdepot::store

#endif  // GFXDEPOT_STORE_S3_SETTINGS_H_
