// The libraries that `fix` gives a program: in its own folder, or where that is
// not its own to change, in a root that only it is pointed at.

#ifndef GFXDEPOT_AGENT_FIX_LIBRARIES_H_
#define GFXDEPOT_AGENT_FIX_LIBRARIES_H_

#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/fix/patient.h"
#include "agent/fix/record.h"
#include "agent/round/round.h"

namespace gfxdepot::agent {

// One round, ready to run.
struct Delivery {
  Root root;
  SyncOptions options;
  // What it would do.
  v1::SyncReport preview;

  bool changes_anything() const;
};

// For the first back end that something of `depot` would help; or if none, the
// one that does best now. `options` are those of the command.
absl::StatusOr<Delivery> PlanDelivery(const Patient& program,
                                      const StoredFix& fix,
                                      const SyncOptions& options,
                                      client::Depot& depot);

// What it takes to undo the delivery, once it has begun.
absl::StatusOr<v1::FixRecord::Libraries> WayBackFrom(const Delivery& delivery);

// It needs no enrolment, and reports to no server.
absl::StatusOr<RoundResult> Deliver(const Delivery& delivery,
                                    client::Depot& depot);

// Safe to repeat. Adds to `notes` what it leaves, as not its own to remove.
absl::Status TakeBack(const v1::FixRecord::Libraries& libraries,
                      std::vector<std::string>& notes);

// What the libraries that a program has been given mean for its judgement.
struct Given {
  // Their paths, but no override and no list of devices.
  Variables variables;
  std::set<std::string> names;
};

// With `settles`, a swap that was interrupted is finished first.
absl::StatusOr<Given> GivenBy(const v1::FixRecord& record,
                              const Variables& inherited, bool settles);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_FIX_LIBRARIES_H_
