// What a test and the preloaded layer share: a file that both have mapped.

#ifndef GFXDEPOT_TESTING_FAULTS_CONTROL_H_
#define GFXDEPOT_TESTING_FAULTS_CONTROL_H_

#include <array>
#include <atomic>
#include <climits>
#include <cstdint>

namespace gfxdepot::faults {

// Names the folder that holds the control file and the durable image.
inline constexpr char kControlVariable[] = "GFXDEPOT_FAULT_CONTROL";
inline constexpr char kControlFile[] = "control";

enum class Effect : int32_t { kNone, kError, kDiskFull, kKill };

struct Control {
  // Only what is beneath this canonical path is affected.
  std::array<char, PATH_MAX> folder;
  std::atomic<Effect> effect;
  // The operation, counted from 1, at which the effect sets in.
  std::atomic<int64_t> point;
  std::atomic<int64_t> operations;
  // Of the operations that got through: syncs, and changes to folders' entries.
  std::atomic<int64_t> syncs;
  std::atomic<int64_t> namings;
  std::atomic<int64_t> last_object;
  // The call and the path of the operation at `point`.
  std::array<char, PATH_MAX> struck;
};

}  // namespace gfxdepot::faults

#endif  // GFXDEPOT_TESTING_FAULTS_CONTROL_H_
