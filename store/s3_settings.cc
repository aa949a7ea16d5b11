#include "store/s3_settings.h"

#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "os/file.h"
#include "os/process.h"
#include "os/this_process.h"
#include "re2/re2.h"

namespace gfxdepot::store {
namespace {

constexpr absl::Duration kFileRenewal = absl::Minutes(1);
constexpr absl::Duration kRenewalBeforeExpiry = absl::Minutes(5);
constexpr absl::Duration kProcessTimeout = absl::Seconds(30);

// The first of the variables that is set and not empty.
std::string Variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    std::string value = GetVariable(name).value_or("");
    if (!value.empty()) return value;
  }
  return "";
}

absl::StatusOr<std::string> BucketUrl(const std::string& bucket,
                                      const std::string& region) {
  const std::string endpoint =
      Variable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
  if (endpoint.empty()) {
    const std::string host =
        absl::StrCat("s3.", region, ".amazonaws.com",
                     absl::StartsWith(region, "cn-") ? ".cn" : "");
    // Amazon's certificate does not cover a bucket name with dots.
    return absl::StrContains(bucket, '.')
               ? absl::StrCat("https://", host, "/", bucket)
               : absl::StrCat("https://", bucket, ".", host);
  }
  std::string base;
  if (!RE2::FullMatch(endpoint, R"((?i)(https?://[^/?#\s][^?#\s]*?)/*)",
                      &base)) {
    return absl::InvalidArgumentError(
        "AWS_ENDPOINT_URL must look like https://HOST:PORT");
  }
  return absl::StrCat(base, "/", bucket);
}

using Profile = std::map<std::string, std::string>;

// The keys under `[section]`, in the file that `variable` names, or else in
// ~/.aws/`name`, which need not exist.
absl::StatusOr<Profile> ReadProfile(const char* variable, const char* name,
                                    const std::string& section) {
  Path file = Variable({variable});
  if (file.empty()) {
    file = Path(Variable({"HOME"})) / ".aws" / name;
    if (!Exists(file)) return Profile();
  }
  const absl::StatusOr<std::string> text = ReadSavedText(file, 1 << 20);
  if (!text.ok()) {
    return absl::InvalidArgumentError(
        absl::StrCat(variable, ": ", text.status().message()));
  }
  Profile profile;
  std::string heading;
  for (const absl::string_view line : absl::StrSplit(*text, '\n')) {
    const std::string words(absl::StripAsciiWhitespace(line));
    std::string key;
    std::string value;
    if (!RE2::PartialMatch(words, R"(^\[\s*(.*?)\s*\])", &heading) &&
        heading == section &&
        RE2::FullMatch(words, R"((\w+)\s*=\s*(.*))", &key, &value)) {
      profile[absl::AsciiStrToLower(key)] = value;
    }
  }
  return profile;
}

absl::StatusOr<S3Credentials> AskProcess(const std::string& command) {
  ASSIGN_OR_RETURN(
      const ProcessResult result,
      RunProcess({.arguments = {"/bin/sh", "-c", command}}, kProcessTimeout));
  google::protobuf::Struct answer;
  if (result.exit_code != 0 ||
      !google::protobuf::util::JsonStringToMessage(result.output, &answer)
           .ok()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the AWS profile's credential_process ", DescribeEnding(result),
        " and gave no JSON with credentials; run it by hand to see why"));
  }
  const auto field = [&answer](const char* name) {
    return (*answer.mutable_fields())[name].string_value();
  };
  S3Credentials credentials = {field("AccessKeyId"), field("SecretAccessKey"),
                               field("SessionToken")};
  if (absl::Time expiry; absl::ParseTime(
          absl::RFC3339_full, field("Expiration"), &expiry, nullptr)) {
    const absl::Time now = absl::Now();
    credentials.renew_time =
        std::max(expiry - kRenewalBeforeExpiry, now + (expiry - now) / 2);
  }
  return credentials;
}

absl::StatusOr<S3Credentials> FindUnchecked() {
  S3Credentials given = {Variable({"AWS_ACCESS_KEY_ID"}),
                         Variable({"AWS_SECRET_ACCESS_KEY"}),
                         Variable({"AWS_SESSION_TOKEN"})};
  if (!given.access_key.empty() || !given.secret_key.empty()) return given;
  std::string name = Variable({"AWS_PROFILE"});
  if (name.empty()) name = "default";
  ASSIGN_OR_RETURN(Profile profile, ReadProfile("AWS_SHARED_CREDENTIALS_FILE",
                                                "credentials", name));
  if (profile.empty()) {
    ASSIGN_OR_RETURN(profile,
                     ReadProfile("AWS_CONFIG_FILE", "config",
                                 name == "default" ? name : "profile " + name));
  }
  if (profile.contains("credential_process")) {
    return AskProcess(profile["credential_process"]);
  }
  return S3Credentials{
      profile["aws_access_key_id"], profile["aws_secret_access_key"],
      profile["aws_session_token"], absl::Now() + kFileRenewal};
}

}  // namespace

absl::StatusOr<S3Credentials> S3Credentials::Find() {
  ASSIGN_OR_RETURN(S3Credentials found, FindUnchecked());
  if (found.access_key.empty() || found.secret_key.empty()) {
    return absl::InvalidArgumentError(
        "S3 needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or both keys "
        "under the profile in AWS_SHARED_CREDENTIALS_FILE");
  }
  if (RE2::PartialMatch(found.access_key + found.session_token, R"(\s)")) {
    return absl::InvalidArgumentError(
        "the AWS access key or session token holds a space or a line break");
  }
  return found;
}

absl::StatusOr<S3Settings> S3Settings::For(absl::string_view location) {
  S3Settings settings;
  settings.location = std::string(location);
  std::string bucket;
  if (!RE2::FullMatch(settings.location, R"((?i)s3://([\w.-]+)(?:/+(.*?))?/*)",
                      &bucket, &settings.prefix) ||
      RE2::PartialMatch(settings.prefix, R"((^|/)\.\.?(/|$)|//)")) {
    return absl::InvalidArgumentError(absl::StrCat(
        location, " is not a store; write it as s3://BUCKET/PREFIX"));
  }
  if (!settings.prefix.empty()) settings.prefix += '/';
  settings.region = Variable({"AWS_REGION", "AWS_DEFAULT_REGION"});
  if (settings.region.empty()) settings.region = "us-east-1";
  if (!RE2::FullMatch(settings.region, R"([\w-]+)")) {
    return absl::InvalidArgumentError(
        "AWS_REGION holds a space, a line break or other stray characters");
  }
  settings.ca_bundle = Variable({"AWS_CA_BUNDLE"});
  ASSIGN_OR_RETURN(settings.bucket_url, BucketUrl(bucket, settings.region));
  ASSIGN_OR_RETURN(settings.credentials, S3Credentials::Find());
  return settings;
}

}  // namespace gfxdepot::store
