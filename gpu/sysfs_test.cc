#include "gpu/sysfs.h"

#include "absl/strings/str_cat.h"
#include "testing/matchers.h"

namespace gfxdepot::gpu {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class SysfsTest : public testing::Test {
 protected:
  SysfsTest() { AddNode(0, "cpu_cores_count 16\nsimd_count 0\n"); }

  Path Root() const { return folder_.path() / "sys"; }
  Path Node(int number) const {
    return Root() / "class/kfd/kfd/topology/nodes" / absl::StrCat(number);
  }

  static void Write(const Path& path, absl::string_view text) {
    ASSERT_OK(MakeFolders(path.parent_path()));
    ASSERT_OK(WriteFileDurably(path, text));
  }
  void AddNode(int number, absl::string_view properties) {
    Write(Node(number) / "properties", properties);
  }
  void AddGpu(int number, int version, int id, int location,
              absl::string_view more = "") {
    AddNode(number,
            absl::StrCat("simd_count 64\ngfx_target_version ", version,
                         "\ndevice_id ", id, "\nlocation_id ", location,
                         "\ndrm_render_minor ", 127 + number, "\n", more));
  }
  void AddCard(const char* address, const char* id, const char* kind,
               const std::string& driver) {
    const Path card = Root() / "bus/pci/devices" / address;
    Write(card / "vendor", "0x1002\n");
    Write(card / "device", id);
    Write(card / "class", kind);
    if (driver.empty()) return;
    std::filesystem::create_symlink("../../drivers/" + driver, card / "driver");
  }

  // "target node address" for each device.
  std::vector<std::string> Read() {
    list_ = ReadSysfs(Root(), Tables::Builtin()).value();
    std::vector<std::string> devices;
    for (const v1::Device& gpu : list_.devices()) {
      devices.push_back(
          absl::StrCat(gpu.target(), " ", gpu.node(), " ", gpu.pci_address()));
    }
    return devices;
  }

  TempFolder folder_ = TempFolder::Create().value();
  v1::DeviceList list_;
};

TEST_F(SysfsTest, EachPartitionIsADeviceInNumericOrder) {
  AddGpu(10, 90402, 0x74a1, 0x501, "capability 67108864\n");
  AddGpu(2, 90402, 0x74a1, 0x500, "capability 524288\n");
  AddCard("0000:05:00.0", "0x74a1\n", "0x120000\n", "amdgpu");
  EXPECT_THAT(Read(), ElementsAre("gfx942:sramecc- 1 0000:05:00.0",
                                  "gfx942:sramecc+ 2 0000:05:00.1"));
}

TEST_F(SysfsTest, AnOldKernelLeavesItToThePciId) {
  AddNode(1, "simd_count 256\ndevice_id 26751\nlocation_id 768\n");
  EXPECT_THAT(Read(), ElementsAre("gfx900 1 0000:03:00.0"));
}

TEST_F(SysfsTest, ANewCardNeedsNoTable) {
  AddGpu(1, 140002, 0x7abc, 768);
  EXPECT_THAT(Read(), ElementsAre("gfx1402 1 0000:03:00.0"));
  EXPECT_THAT(list_.devices(0).notes(), testing::IsEmpty());
}

TEST_F(SysfsTest, NodesThatAContainerLacksAreNotCounted) {
  ASSERT_OK(MakeFolders(Node(1) / "properties"));
  AddCard("0000:02:00.0", "0x744c\n", "0x030000\n", "amdgpu");
  AddGpu(2, 100300, 0x73bf, 768);
  AddGpu(3, 100301, 0x73df, 1024);
  Write(folder_.path() / "dev/dri/renderD130", "");
  EXPECT_THAT(Read(),
              ElementsAre("gfx1031 1 0000:04:00.0", "gfx1030 0 0000:03:00.0"));
  EXPECT_THAT(list_.devices(1).unusable_reason(), HasSubstr("renderD129"));
  EXPECT_THAT(list_.notes(), ElementsAre(HasSubstr("container")));
}

TEST_F(SysfsTest, ACardWithoutAmdgpuIsListedAsUnusable) {
  AddCard("0000:03:00.0", "0x744c\n", "0x030000\n", "");
  AddCard("0000:03:00.1", "0xab30\n", "0x040300\n", "snd_hda_intel");
  AddCard("0000:04:00.0", "0x73df\n", "0x030000\n", "vfio-pci");
  ASSERT_THAT(Read(),
              ElementsAre("gfx1100 0 0000:03:00.0", "gfx1031 0 0000:04:00.0"));
  EXPECT_THAT(list_.devices(0).unusable_reason(), HasSubstr("modprobe"));
  EXPECT_THAT(list_.devices(1).unusable_reason(), HasSubstr("vfio-pci"));
}

TEST_F(SysfsTest, OnlyAMissingRootIsAnError) {
  EXPECT_THAT(Read(), testing::IsEmpty());
  EXPECT_THAT(ReadSysfs(Root() / "absent", Tables::Builtin()),
              StatusIs(absl::StatusCode::kNotFound));
}

}  // namespace
}  // namespace gfxdepot::gpu
