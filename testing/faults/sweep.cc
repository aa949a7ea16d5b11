#include "testing/faults/sweep.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/digest.h"
#include "testing/faults/control.h"
#include "testing/faults/durable_image.h"

namespace gfxdepot::faults {
namespace {

namespace fs = std::filesystem;

constexpr char kLayer[] = "testing/faults/liblayer.so";
// Ends a sweep whose processes never stop writing.
constexpr int kMaxPoints = 5000;

Control* CreateControl(const Path& path) {
  const int file = open(path.string().c_str(), O_RDWR | O_CREAT, 0644);
  EXPECT_EQ(ftruncate(file, sizeof(Control)), 0);
  void* memory = mmap(nullptr, sizeof(Control), PROT_READ | PROT_WRITE,
                      MAP_SHARED, file, 0);
  close(file);
  return static_cast<Control*>(memory);
}

Effect EffectOf(Fault fault) {
  if (fault == Fault::kError) return Effect::kError;
  return fault == Fault::kDiskFull ? Effect::kDiskFull : Effect::kKill;
}

// Of every name, mode, link and byte beneath the folder.
std::string Fingerprint(const fs::path& folder) {
  std::set<std::string> lines;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    const fs::file_status status = entry.symlink_status();
    std::string content;
    if (is_symlink(status)) content = read_symlink(entry.path());
    if (is_regular_file(status)) content = *ReadFile(entry.path().string());
    lines.insert(absl::StrCat(entry.path().lexically_relative(folder).string(),
                              " ", static_cast<int>(status.type()), " ",
                              static_cast<int>(status.permissions()), " ",
                              Digest::Of(content).hex()));
  }
  return Digest::Of(absl::StrJoin(lines, "\n")).hex();
}

}  // namespace

std::ostream& operator<<(std::ostream& out, Fault fault) {
  constexpr std::array kNames = {"Error", "DiskFull", "Kill", "Crash"};
  return out << kNames.at(static_cast<size_t>(fault));
}

FaultyDisk::FaultyDisk(Fault fault)
    : fault_(fault),
      home_(TempFolder::Create().value()),
      folder_((fs::canonical(home_.path().string()) / "disk").string()),
      control_(CreateControl(home_.path() / kControlFile)) {
  // The check user must reach the trees.
  fs::permissions(home_.path().string(), fs::perms{0755});
}

FaultyDisk::~FaultyDisk() { munmap(control_, sizeof(Control)); }

void FaultyDisk::StartTrial(int64_t point) {
  fs::remove_all(folder_.string());
  fs::create_directory(folder_.string());
  new (control_) Control{};
  folder_.string().copy(control_->folder.data(), control_->folder.size() - 1);
  control_->point = point;
  DurableImage(home_.path().string(), *control_).Reset();
}

std::map<std::string, std::string> FaultyDisk::environment(
    const std::string& preload) const {
  const std::string layer = fs::absolute(kLayer);
  return {{"LD_PRELOAD", preload.empty() ? layer : layer + ":" + preload},
          {kControlVariable, home_.path().string()}};
}

void FaultyDisk::Arm() {
  DurableImage(home_.path().string(), *control_).Reset();
  control_->syncs = 0;
  control_->namings = 0;
  control_->effect = EffectOf(fault_);
}

std::string FaultyDisk::struck() const { return control_->struck.data(); }

void FaultyDisk::Recover() { control_->effect = Effect::kNone; }

void FaultyDisk::ForEachAftermath(bool acknowledged,
                                  const std::function<void(Aftermath)>& check) {
  Recover();
  const auto is_new = [&](const std::string& state) {
    return seen_.insert(absl::StrCat(acknowledged, " ", state)).second;
  };
  const fs::path folder = folder_.string();
  const fs::path home = home_.path().string();
  std::map<Aftermath, fs::path> states = {{Aftermath::kAllWritten, folder}};
  if (fault_ == Fault::kCrash) {
    // Times and random names make the bytes of two runs differ. But only a sync
    // changes what a power cut leaves, so runs with equally many leave the
    // same.
    const DurableImage image(home, *control_);
    const std::string syncs = absl::StrCat(control_->syncs.load());
    if (is_new(syncs)) {
      image.Restore(states[Aftermath::kPowerCut] = home / "synced");
    }
    if (is_new(absl::StrCat(syncs, " ", control_->namings.load()))) {
      image.RecordTree(folder, /*files=*/false);
      image.Restore(states[Aftermath::kPowerCutKeepingNames] = home / "named");
    }
  }
  for (const auto& [aftermath, state] : states) {
    if (state != folder) {
      fs::remove_all(folder);
      fs::rename(state, folder);
    }
    if (!is_new(Fingerprint(folder))) continue;
    constexpr std::array kNames = {"with all written", "after a power cut",
                                   "after a power cut that kept names"};
    SCOPED_TRACE(kNames.at(static_cast<size_t>(aftermath)));
    ++checked_states_;
    check(aftermath);
  }
}

int Sweep(Fault fault, const std::function<void(FaultyDisk&)>& trial) {
  FaultyDisk disk(fault);
  for (int point = 1; point <= kMaxPoints; ++point) {
    disk.StartTrial(point);
    trial(disk);
    if (::testing::Test::HasFailure()) {
      ADD_FAILURE() << "after " << fault << " at point " << point << ": "
                    << disk.struck();
      return point;
    }
    if (disk.struck().empty()) {
      EXPECT_GT(point, 1) << "no process changed the faulty disk";
      std::cout << fault << ": " << point - 1 << " fault points, "
                << disk.checked_states() << " distinct states\n";
      return point - 1;
    }
  }
  ADD_FAILURE() << "more than " << kMaxPoints << " fault points";
  return kMaxPoints;
}

}  // namespace gfxdepot::faults
