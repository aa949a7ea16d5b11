// A host with several roots.

#include <string>

#include "absl/strings/str_cat.h"
#include "server/access/access_handlers.h"
#include "server/access/identity.h"
#include "server/contract/deployment.h"
#include "server/fleet/fleet_handlers.h"
#include "testing/text_proto.h"

namespace gfxdepot::server {
namespace {

// The host "vm" has a first root on stable, which has version 1.
class Roots : public Deployment {
 protected:
  Roots() {
    Upload("1", {"gfx1030"});
    *first_.report.mutable_claim() =
        Text("machine { hardware: '1' root: '/first' }");
    Sync(first_);
  }

  absl::StatusOr<TestHost> AddRoot(const TestHost& voucher,
                                   const std::string& path,
                                   const std::string& hardware = "1") {
    TestHost root;
    root.credentials.secret = Digest::Of(RandomHex(16));
    *root.report.mutable_profile() = first_.report.profile();
    *root.report.mutable_claim() = Text(absl::StrCat(
        "machine { hardware: '", hardware, "' root: '", path, "' }"));
    v1::EnrollRootRequest request;
    request.set_secret_digest(root.credentials.secret->bytes());
    *request.mutable_machine() = root.report.claim().machine();
    ASSIGN_OR_RETURN(const Call call, Authorize(*backend_, voucher.credentials,
                                                Access::kCheckIn));
    RETURN_IF_ERROR(EnrollRoot(call, request).status());
    return root;
  }

  v1::Host Shown() {
    return GetHost(Admin(), Text("name: 'vm'")).value().host();
  }

  TestHost first_ = NewHost("vm", "gfx1030");
};

TEST_F(Roots, OnlyTheFirstVouchesAndOnlyOnItsHardware) {
  ASSERT_OK_AND_ASSIGN(TestHost second, AddRoot(first_, "/second"));
  EXPECT_EQ(ReasonOf(AddRoot(second, "/third").status()), "OTHER_HOST");
  EXPECT_EQ(ReasonOf(AddRoot(first_, "/third", "2").status()), "OTHER_HOST");
  Sync(second);
  EXPECT_TRUE(second.last.further_root());
  EXPECT_EQ(second.last.host(), "vm");
  EXPECT_EQ(HostNames(""), "vm");
  EXPECT_EQ(Shown().further_roots_size(), 1);
}

TEST_F(Roots, ANewRootAtAKnownPathEndsTheOldOne) {
  ASSERT_OK_AND_ASSIGN(TestHost old, AddRoot(first_, "/second"));
  Sync(old);
  ASSERT_OK_AND_ASSIGN(TestHost anew, AddRoot(first_, "/second"));
  Sync(anew);
  EXPECT_EQ(ReasonOf(CheckIn(old)), "TOKEN_UNKNOWN");
  EXPECT_EQ(Shown().further_roots_size(), 1);
}

TEST_F(Roots, AHostIsInTheWorstStateOfThem) {
  Upload("2", {"gfx1030"}, "next");
  ASSERT_OK_AND_ASSIGN(TestHost second, AddRoot(first_, "/second"));
  second.report.set_channel("next");
  Sync(second, v1::OUTCOME_WRONG_RESULT);
  EXPECT_EQ(Shown().state(), v1::Host::FAILING);
  EXPECT_EQ(HostNames("state: FAILING"), "vm");
  EXPECT_EQ(HostNames("state: PROVEN"), "");
  EXPECT_EQ(HostNames("state: PROVEN channel: 'stable'"), "vm");
  ASSERT_OK(ForgetHost(Admin(), Text("name: 'vm' root: '/second'")));
  EXPECT_EQ(HostNames("state: PROVEN"), "vm");
  EXPECT_EQ(ReasonOf(CheckIn(second)), "TOKEN_UNKNOWN");
}

TEST_F(Roots, TwoOnOneChannelAreOneHostInARollout) {
  ASSERT_OK_AND_ASSIGN(TestHost second, AddRoot(first_, "/second"));
  Sync(second);
  Upload("2", {"gfx1030"});
  Sync(second);
  Sync(first_);
  EXPECT_EQ(second.running() + first_.running(), "22");
  const v1::ProcessorRollout progress =
      ListRollouts(Admin(), {}).value().rollouts(0).processors(0);
  EXPECT_EQ(progress.passed(), 1);
}

TEST_F(Roots, AllGoWithTheirHost) {
  ASSERT_OK_AND_ASSIGN(TestHost second, AddRoot(first_, "/second"));
  Sync(second);
  ASSERT_OK(ForgetHost(Admin(), Text("name: 'vm'")));
  EXPECT_EQ(ReasonOf(CheckIn(second)), "TOKEN_UNKNOWN");
  EXPECT_EQ(HostNames(""), "");
}

}  // namespace
}  // namespace gfxdepot::server
