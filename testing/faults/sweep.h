// Runs real processes through a disk fault at each of their file operations.
//
//   const int points = Sweep(fault, [&](FaultyDisk& disk) {
//     ... prepare disk.folder() ...
//     disk.Arm();
//     ... run processes with disk.environment(), until they have ended ...
//     disk.Recover();
//     ... check what is in disk.folder() ...
//   });

#ifndef GFXDEPOT_TESTING_FAULTS_SWEEP_H_
#define GFXDEPOT_TESTING_FAULTS_SWEEP_H_

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <ostream>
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
  // As kKill, and all content and folder entries that were not synced are lost.
  kPowerCut,
  // As kPowerCut on a disk that had written the entries but not the content.
  kPowerCutKeepingNames,
};

inline constexpr std::array kAllFaults = {Fault::kError, Fault::kDiskFull,
                                          Fault::kKill, Fault::kPowerCut,
                                          Fault::kPowerCutKeepingNames};

// "PowerCut": fit for a test's name.
std::ostream& operator<<(std::ostream& out, Fault fault);

struct Control;

// A new folder in which `fault` strikes operation number `point`, from 1.
class FaultyDisk {
 public:
  FaultyDisk(Fault fault, int64_t point);
  FaultyDisk(const FaultyDisk&) = delete;
  ~FaultyDisk();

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

  // Ends the fault. For a power cut the processes must have ended, and what
  // they did not sync is lost now, also if they got through unharmed.
  void Recover();

 private:
  const Fault fault_;
  const TempFolder home_;
  const Path folder_;
  Control* control_;
};

// Calls `trial` for point 1, 2, ... until the fault comes too late to strike,
// or the test has failed. Returns the number of points, and prints it.
int Sweep(Fault fault, const std::function<void(FaultyDisk&)>& trial);

}  // namespace gfxdepot::faults

#endif  // GFXDEPOT_TESTING_FAULTS_SWEEP_H_
