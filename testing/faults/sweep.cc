#include "testing/faults/sweep.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <iostream>

#include "testing/faults/control.h"
#include "testing/faults/durable_image.h"

namespace gfxdepot::faults {
namespace {

constexpr char kLayer[] = "testing/faults/liblayer.so";
// Ends a sweep whose processes never stop writing.
constexpr int kMaxPoints = 5000;

Control* CreateControl(const Path& path) {
  const File file = File::Open(path, O_RDWR | O_CREAT).value();
  EXPECT_TRUE(file.Resize(sizeof(Control)).ok());
  return new (mmap(nullptr, sizeof(Control), PROT_READ | PROT_WRITE, MAP_SHARED,
                   file.descriptor(), 0)) Control{};
}

Effect EffectOf(Fault fault) {
  if (fault == Fault::kError) return Effect::kError;
  return fault == Fault::kDiskFull ? Effect::kDiskFull : Effect::kKill;
}

}  // namespace

std::ostream& operator<<(std::ostream& out, Fault fault) {
  constexpr std::array kNames = {"Error", "DiskFull", "Kill", "PowerCut",
                                 "PowerCutKeepingNames"};
  return out << kNames.at(static_cast<size_t>(fault));
}

FaultyDisk::FaultyDisk(Fault fault, int64_t point)
    : fault_(fault),
      home_(TempFolder::CreateIn(::testing::TempDir()).value()),
      folder_(std::filesystem::canonical(home_.path()) / "disk"),
      control_(CreateControl(home_.path() / kControlFile)) {
  std::filesystem::create_directory(folder_);
  folder_.string().copy(control_->folder.data(), control_->folder.size() - 1);
  control_->point = point;
  DurableImage(home_.path(), *control_).Reset();
}

FaultyDisk::~FaultyDisk() { munmap(control_, sizeof(Control)); }

std::map<std::string, std::string> FaultyDisk::environment(
    const std::string& preload) const {
  const std::string layer = std::filesystem::absolute(kLayer);
  return {{"LD_PRELOAD", preload.empty() ? layer : layer + ":" + preload},
          {kControlVariable, home_.path()}};
}

void FaultyDisk::Arm() {
  DurableImage(home_.path(), *control_).Reset();
  control_->effect = EffectOf(fault_);
}

std::string FaultyDisk::struck() const { return control_->struck.data(); }

void FaultyDisk::Recover() {
  control_->effect = Effect::kNone;
  const DurableImage image(home_.path(), *control_);
  if (fault_ == Fault::kPowerCutKeepingNames) {
    image.RecordTree(folder_, /*files=*/false);
  } else if (fault_ != Fault::kPowerCut) {
    return;
  }
  image.Restore();
  image.Reset();
}

int Sweep(Fault fault, const std::function<void(FaultyDisk&)>& trial) {
  for (int point = 1; point <= kMaxPoints; ++point) {
    FaultyDisk disk(fault, point);
    trial(disk);
    if (::testing::Test::HasFailure()) {
      ADD_FAILURE() << "after " << fault << " at point " << point << ": "
                    << disk.struck();
      return point;
    }
    if (disk.struck().empty()) {
      EXPECT_GT(point, 1) << "no process changed the faulty disk";
      std::cout << fault << ": " << point - 1 << " fault points\n";
      return point - 1;
    }
  }
  ADD_FAILURE() << "more than " << kMaxPoints << " fault points";
  return kMaxPoints;
}

}  // namespace gfxdepot::faults
