#include <utility>

#include "absl/strings/str_cat.h"
#include "agent/fix/fix.h"
#include "agent/fix/own_file.h"
#include "base/status.h"
#include "base/text.h"

namespace gfxdepot::agent {

v1::ProgramFix PlanUndo(const StoredFix& fix) {
  const v1::FixRecord& record = fix.record;
  v1::ProgramFix report;
  report.set_program(record.program());
  report.set_service(record.service());
  report.set_action(v1::ProgramFix::ACTION_PLANNED);
  for (const auto& libraries : record.libraries()) {
    report.add_changes(absl::StrCat(libraries.in_program()
                                        ? "Put the earlier libraries back into "
                                        : "Remove ",
                                    libraries.folder(), "."));
  }
  for (const std::string& hook : record.hooks()) {
    if (IsOwnFile(hook)) {
      report.add_changes(absl::StrCat("Remove ", hook, "."));
    } else if (Exists(hook)) {
      report.add_notes(absl::StrCat(
          hook, " has been changed by hand, and stays until you remove it."));
    }
  }
  for (const std::string& name : OwnLastingVariables(record)) {
    report.add_changes(
        absl::StrCat("Take ", name, " out of your account's variables."));
  }
  if (Exists(fix.file)) {
    report.add_changes(
        ValidUtf8(absl::StrCat("Remove ", fix.file.string(), ".")));
  }
  return report;
}

// The libraries go first, as a running program can refuse that; and the record
// last, so that the next undo can finish this one.
absl::StatusOr<v1::ProgramFix> Undo(const StoredFix& fix) {
  const v1::FixRecord& record = fix.record;
  v1::ProgramFix report = PlanUndo(fix);
  std::vector<std::string> notes;
  for (const auto& libraries : record.libraries()) {
    // Whatever a record says, it leads to no other folder's removal.
    if (libraries.in_program() ||
        libraries.folder() == NameOfPath(fix.OwnRoot()).string()) {
      RETURN_IF_ERROR(TakeBack(libraries, notes));
    }
  }
  for (const std::string& hook : record.hooks()) {
    RETURN_IF_ERROR(RemoveOwnFile(hook));
  }
  for (const std::string& name : OwnLastingVariables(record)) {
    RETURN_IF_ERROR(SetLastingVariable(name, std::nullopt));
  }
  RETURN_IF_ERROR(RemoveFix(fix));
  for (const std::string& note : notes) report.add_notes(ValidUtf8(note));
  report.set_action(v1::ProgramFix::ACTION_UNDONE);
  if (!record.service().empty()) {
    report.add_next_steps(
        "Restart the service: " +
        RestartCommand(record.service(), record.service_of_user()));
  }
  return report;
}

absl::StatusOr<std::vector<StoredFix>> FixesNamed(const std::string& name,
                                                  const Variables& variables,
                                                  const Surroundings& around) {
  if (name.empty()) return ListFixes({around.user, {around.machines[0]}});
  const auto places = LocateProgram(name, variables, around.Services());
  std::vector<StoredFix> fixes =
      FixesAt(places.ok() ? places->front().path : Path(name), around);
  for (StoredFix& fix : ListFixes(around)) {
    const v1::FixRecord& record = fix.record;
    if (!places.ok() && fixes.empty() &&
        (Path(record.program()).filename().string() == name ||
         record.service() == name)) {
      fixes.push_back(std::move(fix));
    }
  }
  if (!fixes.empty()) return fixes;
  RETURN_IF_ERROR(places.status());
  // An environment that was moved has taken its hook along.
  const Path hook = PythonHookOf(places->front().top);
  if (!hook.empty() && IsOwnFile(hook)) {
    ASSIGN_OR_RETURN(fixes.emplace_back(), FixOf(places->front(), around));
    fixes[0].record.add_hooks(hook.string());
  }
  return fixes;
}

}  // namespace gfxdepot::agent
