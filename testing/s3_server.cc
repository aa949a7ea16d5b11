#include "testing/s3_server.h"

#include <curl/curl.h>

#include <array>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/strings/substitute.h"
#include "absl/time/clock.h"
#include "base/digest.h"
#include "base/status.h"
#include "testing/ports.h"

namespace gfxdepot {
namespace {

constexpr char kBucket[] = "depot";
constexpr char kAccessKey[] = "test-access-key";
constexpr char kSecretKey[] = "test/secret+key";
constexpr char kIdentities[] = R"({"identities": [{
  "name": "test",
  "credentials": [{"accessKey": "$0", "secretKey": "$1"}],
  "actions": ["Admin", "Read", "Write", "List"]}]})";
constexpr std::array kPortFlags = {
    "s3.port",     "s3.port.grpc",     "master.port", "master.port.grpc",
    "volume.port", "volume.port.grpc", "filer.port",  "filer.port.grpc"};

size_t Discard(char*, size_t, size_t size, void*) { return size; }

// The HTTP status, or 0.
int64_t SignedPut(const std::string& url, const std::string& body) {
  CURL* curl = curl_easy_init();
  curl_slist* headers = curl_slist_append(
      nullptr, ("x-amz-content-sha256: " + Digest::Of(body).hex()).c_str());
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROXY, "");
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, "PUT");
  curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body.c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
  curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, "aws:amz:us-east-1:s3");
  curl_easy_setopt(curl, CURLOPT_USERNAME, kAccessKey);
  curl_easy_setopt(curl, CURLOPT_PASSWORD, kSecretKey);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, Discard);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT, 30L);
  curl_easy_perform(curl);
  int64_t status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  curl_easy_cleanup(curl);
  curl_slist_free_all(headers);
  return status;
}

}  // namespace

absl::StatusOr<S3Server> S3Server::Start() {
  ASSIGN_OR_RETURN(TempFolder folder, TempFolder::Create());
  RETURN_IF_ERROR(
      WriteFileDurably(folder.path() / "identities.json",
                       absl::Substitute(kIdentities, kAccessKey, kSecretKey)));
  ASSIGN_OR_RETURN(std::vector<int> ports, FreePorts(kPortFlags.size()));
  S3Server server(std::move(folder), std::move(ports));
  RETURN_IF_ERROR(server.Restart());
  return server;
}

std::string S3Server::location(const std::string& prefix) const {
  return absl::StrCat("s3://", kBucket, "/", prefix);
}

std::map<std::string, std::string> S3Server::environment() const {
  return {{"AWS_ENDPOINT_URL_S3", endpoint()},
          {"AWS_REGION", "us-east-1"},
          {"AWS_ACCESS_KEY_ID", kAccessKey},
          {"AWS_SECRET_ACCESS_KEY", kSecretKey}};
}

std::string S3Server::endpoint() const {
  return absl::StrCat("http://127.0.0.1:", ports_[0]);
}

void S3Server::Stop() {
  process_.reset();
  // No flag moves these sockets, which its parts use among themselves.
  for (size_t i = 0; i < ports_.size(); ++i) {
    absl::string_view part = kPortFlags[i];
    if (absl::ConsumeSuffix(&part, ".port.grpc")) {
      unlink(absl::StrCat("/tmp/seaweedfs-", part, "-grpc-", ports_[i], ".sock")
                 .c_str());
    }
  }
}

absl::Status S3Server::Restart() {
  Stop();
  const char* program = std::getenv("GFXDEPOT_WEED");
  if (program == nullptr) {
    return absl::FailedPreconditionError("run this with ./dev test --all");
  }
  ProcessOptions options = {
      .arguments = {program, "server", "-dir=.", "-ip=127.0.0.1",
                    "-ip.bind=127.0.0.1", "-master.telemetry=false",
                    "-master.volumeSizeLimitMB=256", "-volume.max=100",
                    "-master.electionTimeout=200ms", "-s3",
                    "-s3.config=identities.json", "-s3.port.iceberg=0",
                    "-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"},
      .environment = {{"HOME", folder_.path()},
                      // Writes stall while it adds volumes, by default seven.
                      {"WEED_MASTER_VOLUME_GROWTH_COPY_1", "1"}},
      .folder = folder_.path()};
  for (size_t i = 0; i < kPortFlags.size(); ++i) {
    options.arguments.push_back(
        absl::StrCat("-", kPortFlags[i], "=", ports_[i]));
  }
  ASSIGN_OR_RETURN(process_, Process::Start(options));
  RETURN_IF_ERROR(
      process_->AwaitLine("Start Seaweed S3", absl::Minutes(2)).status());
  // It announces itself before its volumes have registered.
  const std::string bucket = absl::StrCat(endpoint(), "/", kBucket);
  for (int attempt = 0; attempt < 300; ++attempt) {
    SignedPut(bucket, "");
    if (SignedPut(bucket + "/ready", "yes") == 200) return absl::OkStatus();
    absl::SleepFor(absl::Milliseconds(200));
  }
  return absl::UnavailableError("SeaweedFS takes no objects:\n" +
                                process_->Transcript());
}

}  // namespace gfxdepot
