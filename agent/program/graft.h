// What builds would make of a program. One goes in only if the program can then
// use a GPU, and loses none that it could use before.

#ifndef GFXDEPOT_AGENT_PROGRAM_GRAFT_H_
#define GFXDEPOT_AGENT_PROGRAM_GRAFT_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/program/parcel.h"
#include "agent/program/program_folder.h"
#include "agent/root/root.h"
#include "policy/shortlist.h"

namespace gfxdepot::agent {

// Lasts for one round.
class Graft {
 public:
  // `program` must outlive it. `profile` is its own; see ProfileOn.
  Graft(const ProgramFolder& program, v1::Profile profile, const Root& root,
        const v1::AgentState& state, Wishes wishes);

  // From now on that build's needs are known.
  void Learn(const artifact::Manifest& manifest);

  // Leaves of each build the code that the whole program could run, or else
  // excludes it. `names` are those that may change; empty means all.
  void Narrow(const std::set<std::string>& names, const gpu::Tables& tables,
              policy::Shortlist& offered);

  // Null for a build that Narrow has excluded.
  const Parcel* ParcelOf(const std::string& artifact_id) const;

  // Gives the installs the variables and the guises that the whole program
  // needs with all of them, and says what it still does without.
  // kFailedPrecondition, with nothing changed, if it would not work, or be
  // worse off.
  absl::StatusOr<std::vector<std::string>> Settle(
      const gpu::Tables& tables, std::vector<v1::Install>& installs) const;

 private:
  // With the parcels in. Other names may yet bring the `pending` libraries.
  std::vector<BackEnd> With(const std::vector<Parcel>& parcels,
                            const std::set<std::string>& pending = {}) const;
  absl::StatusOr<policy::ProgramVerdict> Weigh(
      const std::vector<BackEnd>& after, const gpu::Tables& tables) const;

  const ProgramFolder& program_;
  const v1::Profile profile_;
  const Wishes wishes_;
  // By name of the root: the libraries that it has put in, each with what the
  // program had there.
  std::map<std::string, std::map<std::string, std::optional<GpuFile>>> placed_;
  // Both by artifact id.
  std::map<std::string, artifact::Manifest> manifests_;
  std::map<std::string, Parcel> parcels_;
};

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_PROGRAM_GRAFT_H_
