// `fix`: the least change that lets a program use the GPU, proven and made to
// last; and its undoing.

#ifndef GFXDEPOT_AGENT_FIX_FIX_H_
#define GFXDEPOT_AGENT_FIX_FIX_H_

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/fix/doctor.h"
#include "agent/fix/hook.h"
#include "agent/fix/libraries.h"
#include "agent/fix/record.h"
#include "agent/round/upkeep.h"

namespace gfxdepot::agent {

struct FixOptions {
  // Its `names` and `program` are not used.
  SyncOptions sync;
  // Called only if variables do not suffice. Empty if there is no depot.
  DepotSupplier depot = {};
  bool dry_run = false;
};

// One program, from its plan to its end.
class Fixer {
 public:
  // `symptoms` and `options` must outlive it. It changes nothing, but finishes
  // a swap of its own that was interrupted.
  static absl::StatusOr<Fixer> Plan(const ProgramPlace& place,
                                    const Symptoms& symptoms,
                                    const FixOptions& options);

  const v1::ProgramFix& report() const { return report_; }
  bool has_gpu_code() const { return !program_.back_ends.empty(); }

  // Proves a program that is to be kept, or makes and proves what is planned.
  // After a failed proof the plan may be another, for a library, which the
  // caller may have made in turn. After an error, as much as can be is as it
  // was, and the rest is on record for an undo.
  absl::Status Apply();

 private:
  Fixer(const Symptoms& symptoms, const FixOptions& options,
        Surroundings around, StoredFix fix)
      : symptoms_(symptoms),
        options_(options),
        around_(std::move(around)),
        fix_(std::move(fix)) {}

  absl::Status Judge();
  void PlanVariables();
  absl::StatusOr<bool> PlanLibraries();
  void GiveUp();
  absl::StatusOr<bool> Prove();
  absl::Status ApplyLibraries();
  absl::Status Commit();
  // What the program starts with, without its fix.
  Variables Inherited() const;
  SyncOptions AsProgram() const;

  const Symptoms& symptoms_;
  const FixOptions& options_;
  const Surroundings around_;
  StoredFix fix_;
  // Under `given_`, and no other variable of the fix.
  Patient program_;
  Given given_;
  // The record that the plan leads to, and its hook.
  v1::FixRecord next_;
  Hook hook_;
  std::optional<Delivery> delivery_;
  bool tried_libraries_ = false;
  v1::ProgramFix report_;
};

// What undoing the fix would do, with ACTION_PLANNED.
v1::ProgramFix PlanUndo(const StoredFix& fix);
// Safe to repeat.
absl::StatusOr<v1::ProgramFix> Undo(const StoredFix& fix);

// The fixes that a user means by a name, even of a program that is gone. With
// no name, all. kInvalidArgument if it is neither a program's nor on record.
absl::StatusOr<std::vector<StoredFix>> FixesNamed(const std::string& name,
                                                  const Variables& variables,
                                                  const Surroundings& around);

// Judges anew the fixed programs whose files or GPUs have changed, and gives
// them the variables that they now need. It downloads nothing.
class FixReviewer {
 public:
  explicit FixReviewer(SyncOptions options) : options_{std::move(options)} {}

  // Those at `path`, or if that is empty all. Returns lines for the user.
  std::vector<std::string> Review(const Path& path = {});

 private:
  absl::StatusOr<std::string> Review(const StoredFix& fix,
                                     const ProgramPlace& place,
                                     const Surroundings& around) const;

  FixOptions options_;
  // The states in which a program could not be helped.
  std::set<std::string> given_up_;
};

// What `exec` and `env` give the program at `path`: the variables of its fix,
// and of the libraries that are swapped into it. A program that has neither
// gets none, and a note. kInvalidArgument if nothing is there, or on record.
absl::StatusOr<Variables> VariablesOfProgram(const std::string& name,
                                             const Variables& inherited,
                                             std::vector<std::string>& notes);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_FIX_FIX_H_
