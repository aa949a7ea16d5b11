// Copies of a root, roots that move, and hosts that come back with a new disk.

#include "server/access/access_handlers.h"
#include "server/contract/deployment.h"
#include "server/fleet/fleet_handlers.h"
#include "testing/text_proto.h"

namespace gfxdepot::server {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr char kHome[] = "host_name: 'vm' hardware: ['1', '2'] root: '/opt'";

class Identity : public Deployment {
 protected:
  Identity() { EXPECT_EQ(Claim(std::string("machine {") + kHome + "}"), ""); }

  // Checks in with the host's credential. The reason of a refusal, if any.
  std::string Claim(const std::string& claim) {
    TestHost copy = host_;
    *copy.report.mutable_claim() = Text(claim);
    const absl::Status status = CheckIn(copy);
    return status.ok() ? "" : ReasonOf(status);
  }

  Call Reclaiming() {
    const auto made = CreateToken(
        Admin(),
        Text("token { name: 'join' role: ROLE_HOST may_reclaim: true }"));
    return Authorize(*backend_, {Digest::Of(made->secret()), ""},
                     Access::kEnroll)
        .value();
  }

  void Pin() {
    Upload("1", {"gfx1030"});
    Upload("2", {"gfx1030"});
    ASSERT_OK(SetPin(Admin(),
                     Text("pin { name: 'rocblas' version: '1' host: 'vm' }")));
  }

  TestHost host_ = NewHost("vm", "gfx1030");
  TestHost imaged_ = host_;
  const std::string anew_ =
      std::string("is_new_root: true allow_suffix: true machine {") + kHome +
      "}";
};

TEST_F(Identity, AnotherNameOrAnotherMachineIsAnotherHost) {
  const std::string from = std::string(" last_machine {") + kHome + "}";
  EXPECT_EQ(Claim("name: 'node1'"), "OTHER_HOST");
  EXPECT_EQ(
      Claim("machine { host_name: 'node1' hardware: '3' root: '/opt' }" + from),
      "OTHER_HOST");
  EXPECT_EQ(Claim("name: 'vm' machine { host_name: 'vm' hardware: ['2', '9'] "
                  "root: '/opt' }"),
            "");
}

TEST_F(Identity, OneRootMayMoveButNoSecondFromTheSamePlace) {
  const auto moved = [](const std::string& hardware) {
    return "machine { host_name: 'vm' root: '/opt' hardware: '" + hardware +
           "' } last_machine {" + kHome + "}";
  };
  EXPECT_EQ(Claim(moved("3")), "");
  EXPECT_EQ(ListAuditEvents(Admin(), {})->events(0).action(), "move");
  EXPECT_EQ(Claim(moved("4")), "OTHER_HOST");
  EXPECT_EQ(Claim(std::string("machine {") + kHome + "}"), "OTHER_HOST");
  EXPECT_EQ(Claim(moved("3")), "");
}

TEST_F(Identity, AReimagedHostIsToldOfItsNewNameAndCannotLeaveAPinBehind) {
  const v1::EnrollResponse renamed =
      Enrol(imaged_, Admin(), Text(anew_)).value();
  EXPECT_THAT(renamed.name(), StartsWith("vm-"));
  EXPECT_THAT(renamed.note(), HasSubstr("host forget vm"));
  EXPECT_THAT(ListAuditEvents(Admin(), {})->events(0).detail(),
              HasSubstr("called vm"));
  Pin();
  EXPECT_EQ(ReasonOf(Enrol(imaged_, Admin(), Text(anew_)).status()),
            "NAME_TAKEN");
}

TEST_F(Identity, ATokenThatMayReclaimGivesANewRootTheNameAndItsPin) {
  Pin();
  const Call join = Reclaiming();
  // Neither a root that has lost the name, nor a second root of the machine.
  EXPECT_FALSE(Enrol(imaged_, join, Text("is_new_root: false")).ok());
  EXPECT_FALSE(
      Enrol(
          imaged_, join,
          Text("is_new_root: true allow_suffix: true machine { root: '/app' }"))
          .ok());
  ASSERT_EQ(Enrol(imaged_, join, Text(anew_)).value().name(), "vm");
  EXPECT_EQ(Wanted(imaged_), "1");
  EXPECT_EQ(HostNames(""), "vm");
  EXPECT_EQ(Claim(""), "TOKEN_UNKNOWN");
  EXPECT_FALSE(
      CreateToken(
          Admin(),
          Text("token { name: 'r' role: ROLE_READER may_reclaim: true }"))
          .ok());
}

}  // namespace
}  // namespace gfxdepot::server
