// Stands for an agent with one GPU that follows rocblas. It chooses with an
// agent's planner, and reports what the test says has come of it.

#ifndef GFXDEPOT_SERVER_CONTRACT_TEST_HOST_H_
#define GFXDEPOT_SERVER_CONTRACT_TEST_HOST_H_

#include <optional>
#include <string>

#include "policy/planner.h"
#include "proto/hosts.pb.h"
#include "server/access/access.h"

namespace gfxdepot::server {

struct TestHost {
  const std::string& processor() const {
    return report.profile().devices(0).target();
  }
  // Empty for none.
  std::string running() const { return current ? current->version() : ""; }

  policy::RootPlan Plan() const;
  // With no artifact if it has nothing to run.
  v1::Choice Choice() const;

  // Records the validation of a choice, and switches to one that has passed. A
  // host that does not validate just switches.
  void Try(const v1::Choice& choice, v1::Outcome outcome, absl::Time now,
           v1::Subject subject = v1::SUBJECT_UNSPECIFIED);
  // Does what the plan says of blocks.
  void KeepToBlocks();

  // False if it has nothing to go back to, or is held already.
  bool RollBack();
  void Release();
  void Wipe();

  std::string name;
  Credentials credentials;
  v1::HostReport report;
  v1::CheckInResponse last;
  v1::Offer offer;
  std::optional<v1::ArtifactSummary> current;
  std::optional<v1::ArtifactSummary> previous;
  bool held = false;

 private:
  void ReportInstallation();
};

}  // namespace gfxdepot::server

#endif  // GFXDEPOT_SERVER_CONTRACT_TEST_HOST_H_
