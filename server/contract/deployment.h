// The fixture of the catalog's contract suite: the real handlers on a real
// catalog, with a clock that the test moves. The suite is linked once for each
// engine.

#ifndef GFXDEPOT_SERVER_CONTRACT_DEPLOYMENT_H_
#define GFXDEPOT_SERVER_CONTRACT_DEPLOYMENT_H_

#include <memory>
#include <string>
#include <vector>

#include "os/file.h"
#include "proto/artifacts.pb.h"
#include "server/contract/test_host.h"
#include "testing/matchers.h"

namespace gfxdepot::server {

// The location of an empty catalog. Each engine's file defines it.
std::string NewCatalog(const Path& folder);

class Deployment : public ::testing::Test {
 protected:
  Deployment();

  // Another server on the same catalog.
  std::unique_ptr<Backend> NewReplica();
  void Restart() { backend_ = NewReplica(); }

  Call Admin();

  // Lists a rocblas for those targets, with no files, and returns its id.
  std::string Upload(const std::string& version,
                     const std::vector<std::string>& targets,
                     const std::string& channel = "stable");

  TestHost NewHost(const std::string& name, const std::string& processor,
                   const std::string& label = "");
  // Gives the host a new credential.
  absl::StatusOr<v1::EnrollResponse> Enrol(TestHost& host, const Call& call,
                                           v1::EnrollRequest request = {});
  // `request` has all but the report and the etag.
  absl::Status CheckIn(TestHost& host, v1::CheckInRequest request = {});
  // The last call of `sync`.
  void Leave(TestHost& host);
  // Checks in, and returns the version that the host would choose, if any.
  std::string Wanted(TestHost& host);
  // Validates what the host wants, with that outcome, and reports.
  void Sync(TestHost& host, v1::Outcome outcome = v1::OUTCOME_PASSED,
            v1::Subject subject = v1::SUBJECT_UNSPECIFIED);

  // Moves the clock, and does the server's chores.
  void Pass(absl::Duration time);

  // With spaces between them. `filters` is a ListHostsRequest as text.
  std::string HostNames(const std::string& filters);

  const TempFolder folder_ = TempFolder::Create().value();
  const std::string catalog_ = NewCatalog(folder_.path());
  absl::Time now_ = absl::FromUnixSeconds(1'800'000'000);
  Settings settings_{.rate_limit = 0, .clock = [this] { return now_; }};
  std::unique_ptr<Backend> backend_;
  Credentials admin_;
};

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_CONTRACT_DEPLOYMENT_H_
