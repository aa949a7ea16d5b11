#include "agent/host/device_order.h"

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "testing/matchers.h"

namespace gfxdepot::agent {
namespace {

using ::testing::ElementsAre;

struct Card {
  std::string name;
  std::string processor;
  std::string pci_address;
};

std::vector<std::string> Followed(const std::vector<Card>& of_driver,
                                  const std::vector<ListedGpu>& of_hip) {
  v1::DeviceList list;
  for (const Card& card : of_driver) {
    v1::Device& device = *list.add_devices();
    device.set_name(card.name);
    device.set_processor(card.processor);
    device.set_pci_address(card.pci_address);
  }
  FollowHip(of_hip, list);
  std::vector<std::string> lines;
  for (const v1::Device& device : list.devices()) {
    lines.push_back(absl::StrCat(device.node(), " ", device.name(), " ",
                                 device.processor()));
  }
  return lines;
}

TEST(FollowHipTest, TwinsAreToldApartByTheirAddresses) {
  EXPECT_THAT(Followed({{"left", "gfx1100", "0000:03:00.0"},
                        {"right", "gfx1100", "0000:07:00.0"}},
                       {{"0000:07:00.0", "gfx1100", ""},
                        {"0000:03:00.0", "gfx1100", ""}}),
              ElementsAre("1 right gfx1100", "2 left gfx1100"));
}

TEST(FollowHipTest, ACardThatHipLacksTakesNoNumberFromAnother) {
  EXPECT_THAT(Followed({{"old", "gfx803", ""}, {"new", "gfx1100", ""}},
                       {{"0000:03:00.0", "gfx1100", ""}}),
              ElementsAre("1 new gfx1100", "2 old gfx803"));
}

TEST(FollowHipTest, AProcessorThatHipContradictsIsLeftForHipToFillIn) {
  EXPECT_THAT(Followed({{"card", "gfx1031", "0000:03:00.0"}},
                       {{"0000:03:00.0", "gfx1032", ""}}),
              ElementsAre("1 card "));
}

}  // namespace
}  // namespace gfxdepot::agent
