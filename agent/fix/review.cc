// What becomes of a fix when its program, or the machine, has changed.

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "agent/fix/fix.h"
#include "agent/fix/own_file.h"
#include "agent/host/steering.h"
#include "agent/program/program_folder.h"
#include "base/status.h"
#include "gpu/target.h"

namespace gfxdepot::agent {
namespace {

using Fix = v1::ProgramFix;

// An override that was chosen for other GPUs may be unsafe on these.
absl::Status DropVariables(StoredFix fix, const Surroundings& around) {
  v1::FixRecord& record = fix.record;
  for (const std::string& hook : record.hooks()) {
    if (hook != record.launcher()) RETURN_IF_ERROR(RemoveOwnFile(hook));
  }
  record.clear_variables();
  return SaveFix(fix, around);
}

// Nothing if the program has no swap.
absl::StatusOr<std::optional<Variables>> VariablesOfSwap(
    const ProgramPlace& place, const Variables& inherited) {
  const Path folder = FindSwappedFolder(place);
  if (folder.empty()) return std::nullopt;
  ASSIGN_OR_RETURN(const Root root, Root::InProgram(folder));
  absl::StatusOr<Variables> variables = SettledVariables(root, inherited);
  if (ReasonOf(variables.status()) == "NOTHING_INSTALLED") return std::nullopt;
  return variables;
}

}  // namespace

std::vector<std::string> FixReviewer::Review(const Path& path) {
  const ProbeOptions& probe = options_.sync.probe;
  Surroundings around = Surroundings::Of(
      probe.sysfs_root, ChangedEnvironment(probe.checker.environment));
  if (path.empty()) around.machines.resize(1);
  std::vector<std::string> lines;
  for (const StoredFix& fix :
       path.empty() ? ListFixes(around) : FixesAt(path, around)) {
    const v1::FixRecord& record = fix.record;
    const std::string stamp = StampNow(record);
    // One with no stamp is being made, or its making was interrupted.
    if (record.stamp().empty() ||
        (stamp == record.stamp() && !GpusHaveChanged(record))) {
      continue;
    }
    const std::string state = absl::StrCat(
        fix.file.string(), stamp, absl::StrJoin(GpusAt(probe.sysfs_root), ","));
    if (!given_up_.insert(state).second) continue;
    const std::optional<ProgramPlace> place =
        PlaceOf(record, around.Services());
    if (!place) continue;
    const absl::StatusOr<std::string> outcome = Review(fix, *place, around);
    if (outcome.ok() && outcome->empty()) continue;
    lines.push_back(absl::StrCat(
        record.program(), " or its GPUs have changed. ",
        outcome.ok() ? *outcome
                     : absl::StrCat("Its fix could not be renewed: ",
                                    outcome.status().message())));
  }
  return lines;
}

absl::StatusOr<std::string> FixReviewer::Review(
    const StoredFix& fix, const ProgramPlace& place,
    const Surroundings& around) const {
  const v1::FixRecord& record = fix.record;
  // The program starts from its user's shell, and not from this process.
  ASSIGN_OR_RETURN(Symptoms symptoms,
                   GatherHostSymptoms(options_.sync.probe, {place.path}));
  std::erase_if(symptoms.variables, [](const auto& variable) {
    return BearsOnGpu(variable.first);
  });
  symptoms.variables.insert(record.inherited().begin(),
                            record.inherited().end());
  ASSIGN_OR_RETURN(Fixer fixer, Fixer::Plan(place, symptoms, options_));
  if (fixer.report().action() != Fix::ACTION_NOTHING_FITS) {
    RETURN_IF_ERROR(fixer.Apply());
  }
  const Fix& report = fixer.report();
  if (report.action() == Fix::ACTION_KEPT) return "";
  if (report.action() == Fix::ACTION_FIXED) {
    return absl::StrCat(
        "Its fix was renewed: ", absl::StrJoin(report.changes(), " "), " ",
        absl::StrJoin(report.next_steps(), " "));
  }
  if (GpusHaveChanged(record)) RETURN_IF_ERROR(DropVariables(fix, around));
  return absl::StrCat("It can no longer use the GPU; `", FixCommand(place),
                      "` says why.");
}

absl::StatusOr<Variables> VariablesOfProgram(const std::string& name,
                                             const Variables& inherited,
                                             std::vector<std::string>& notes) {
  const auto places = LocateProgram(name, inherited, {});
  const Path path = places.ok() ? places->front().path : Path(name);
  const std::vector<StoredFix> fixes =
      FixesAt(path, Surroundings::Of("/sys", inherited));
  if (fixes.empty()) RETURN_IF_ERROR(places.status());
  std::optional<Variables> swapped;
  if (places.ok()) {
    ASSIGN_OR_RETURN(swapped, VariablesOfSwap(places->front(), inherited));
  }
  if (fixes.empty()) {
    if (swapped) return *swapped;
    notes.push_back(absl::StrCat(
        "gfxdepot has changed nothing in ", path.string(),
        ", or an update has undone it. `gfxdepot fix` judges it anew."));
    // Its own overrides are as good as any.
    Variables own = inherited;
    std::erase_if(
        own, [](auto& one) { return !one.first.starts_with(gpu::kOverride); });
    return own;
  }
  const v1::FixRecord& record = fixes.front().record;
  Variables variables(record.variables().begin(), record.variables().end());
  for (const auto& [variable, value] : swapped.value_or(Variables())) {
    // A fix that was interrupted has not chosen any yet.
    if (!IsSteering(variable) || record.gpus().empty()) {
      variables.emplace(variable, value);
    }
  }
  if (!record.gpus().empty() && GpusHaveChanged(record)) {
    std::erase_if(variables, [](auto& one) { return IsSteering(one.first); });
    notes.push_back(absl::StrCat(
        "The fix of ", record.program(),
        " was made for other GPUs. `gfxdepot fix` judges it anew."));
  }
  return ForDevicesInSight(variables, inherited);
}

}  // namespace gfxdepot::agent
