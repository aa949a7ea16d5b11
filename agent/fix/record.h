// The records of `fix`. They lie outside the programs' folders, which an update
// may replace: a user's with that user's data, and a system service's with the
// machine's.

#ifndef GFXDEPOT_AGENT_FIX_RECORD_H_
#define GFXDEPOT_AGENT_FIX_RECORD_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/fix/per_system.h"
#include "agent/program/place.h"
#include "proto/fix.pb.h"

namespace gfxdepot::agent {

// The user and the machines whose programs are meant.
struct Surroundings {
  // `sysfs_root` is beneath the top of a file system, which need not be "/".
  static Surroundings Of(const Path& sysfs_root, const Variables& variables);

  std::vector<Service> Services() const;

  Beneficiary user;
  // That top first.
  std::vector<Path> machines;
};

struct StoredFix {
  // The folder of its own root, should it need one.
  Path OwnRoot() const;

  Path file;
  v1::FixRecord record;
};

// The record that the program has, or else an empty one at its place.
// kFailedPrecondition if it is damaged, or of a newer format.
absl::StatusOr<StoredFix> FixOf(const ProgramPlace& place,
                                const Surroundings& around);

// All that can be read.
std::vector<StoredFix> ListFixes(const Surroundings& around);

// Those of the program at `path`, which need not exist any more; then those of
// one that it is a part of, and of its own parts.
std::vector<StoredFix> FixesAt(const Path& path, const Surroundings& around);

// Those that have these names. With none, all that can be found, and all that
// have been fixed.
absl::StatusOr<std::vector<ProgramPlace>> ProgramsMeant(
    const std::vector<std::string>& names, const Variables& variables,
    const Surroundings& around);

// Nothing if the program, or its service, is gone.
std::optional<ProgramPlace> PlaceOf(const v1::FixRecord& record,
                                    const std::vector<Service>& services);

// The one under which the program starts, if any.
std::optional<StoredFix> FixInForce(const ProgramPlace& place,
                                    const Surroundings& around);

// Makes the folders of the record and of its hooks, and notes the new ones.
absl::Status SaveFix(StoredFix& fix, const Surroundings& around);

// With those folders, as far as they are empty.
absl::Status RemoveFix(const StoredFix& fix);

// What an interrupted RemoveFix may have left.
void TidyRecords(const Surroundings& around);

// See FixRecord.gpus.
std::vector<std::string> GpusAt(const Path& sysfs_root);

// Whether the machine has GPUs, and not those that the fix was chosen for.
bool GpusHaveChanged(const v1::FixRecord& record);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_FIX_RECORD_H_
