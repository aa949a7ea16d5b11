// Runs real processes through a disk fault at each of their file operations.
//
//   const int points = Sweep(fault, [&](FaultyDisk& disk) {
//     ... prepare disk.folder() ...
//     disk.Arm();
//     ... run processes with disk.environment(), until they have ended ...
//     disk.ForEachAftermath(acknowledged, [&](Aftermath) {
//       ... check what is in disk.folder() ...
//     });
//   });

#ifndef GFXDEPOT_TESTING_FAULTS_SWEEP_H_
#define GFXDEPOT_TESTING_FAULTS_SWEEP_H_

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <ostream>
#include <set>
#include <string>

#include "os/file.h"

namespace gfxdepot::faults {

enum class Fault {
  // One operation fails with EIO.
  kError,
  // From one operation on, all that need space fail with ENOSPC.
  kDiskFull,
  // The process is killed just before one operation.
  kKill,
  // As kKill, and the power may have gone too.
  kCrash,
};

// kCrash includes all that kKill does.
inline constexpr std::array kAllFaults = {Fault::kError, Fault::kDiskFull,
                                          Fault::kCrash};

// What the disk holds after a fault.
enum class Aftermath {
  kAllWritten,
  // All content and folder entries that were not synced are lost.
  kPowerCut,
  // The same on a disk that had written the entries but not the content.
  kPowerCutKeepingNames,
};

// "DiskFull": fit for a test's name.
std::ostream& operator<<(std::ostream& out, Fault fault);

struct Control;

// A folder in which `fault` strikes one operation.
class FaultyDisk {
 public:
  explicit FaultyDisk(Fault fault);
  FaultyDisk(const FaultyDisk&) = delete;
  ~FaultyDisk();

  // Empties the folder. The fault will strike operation `point`, from 1.
  void StartTrial(int64_t point);

  const Path& folder() const { return folder_; }

  // The variables that put a process on this disk. `preload` is what its
  // LD_PRELOAD would hold otherwise.
  std::map<std::string, std::string> environment(
      const std::string& preload = "") const;

  // Takes all that is in the folder as durable, and starts counting. Processes
  // may be running already, if they are idle.
  void Arm();

  // The call and path that the fault struck. Empty if it has not.
  std::string struck() const;

  // Ends the fault, for processes that live on.
  void Recover();

  // Ends the fault, and calls `check` with each state that the folder may be
  // in, also if the processes got through unharmed. They must have ended. It
  // skips a state that was checked before with the same `acknowledged`.
  void ForEachAftermath(bool acknowledged,
                        const std::function<void(Aftermath)>& check);

  int checked_states() const { return checked_states_; }

 private:
  const Fault fault_;
  const TempFolder home_;
  const Path folder_;
  Control* control_;
  std::set<std::string> seen_;
  int checked_states_ = 0;
};

// Calls `trial` for point 1, 2, ... until the fault comes too late to strike,
// or the test has failed. Returns the number of points, and prints it.
int Sweep(Fault fault, const std::function<void(FaultyDisk&)>& trial);

}  // namespace gfxdepot::faults

#endif  // GFXDEPOT_TESTING_FAULTS_SWEEP_H_
