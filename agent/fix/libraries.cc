#include "agent/fix/libraries.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "agent/fix/hook.h"
#include "agent/host/steering.h"
#include "agent/program/outline.h"
#include "agent/program/program_folder.h"
#include "agent/root/environment.h"
#include "agent/root/state.h"
#include "agent/round/session.h"
#include "agent/round/setup.h"
#include "agent/round/upkeep.h"
#include "artifact/formats/names.h"
#include "base/status.h"

namespace gfxdepot::agent {
namespace {

using Libraries = v1::FixRecord::Libraries;

absl::StatusOr<Root> RootOf(const Libraries& libraries) {
  return libraries.in_program() ? Root::InProgram(libraries.folder())
                                : Root::At(libraries.folder());
}

// Empty if its libraries are shared, or a package manager's.
Path OwnFolderOf(const BackEnd& back_end) {
  // No variable can lead past a DLL that lies beside the program.
  if (back_end.os == "windows") {
    return back_end.copy.empty() ? back_end.folder : back_end.copy;
  }
  if (back_end.copy.empty()) return {};
  const bool foreign =
      absl::c_any_of(back_end.gpu_files, [&](const GpuFile& file) {
        return IsRocmLibrary(file.name()) &&
               (!LiesIn(file.path, back_end.copy) || IsPackaged(file.path));
      });
  return foreign ? Path() : back_end.copy;
}

// Of the builds on offer, those with a library that the program has no use of.
std::set<std::string> NamesThatMayHelp(const Patient& program,
                                       const v1::Offer& offer) {
  std::set<std::string> lacking;
  for (const GpuFile* file : LackingFiles(program)) {
    lacking.insert(file->name());
  }
  for (const policy::UnmetNeed& need : program.best().unmet) {
    lacking.insert(artifact::LibraryNameOf(need.name));
  }
  // It has all its code, and still failed its proof.
  if (lacking.empty()) {
    for (const GpuFile& file : program.best().gpu_files) {
      lacking.insert(file.name());
    }
  }
  std::set<std::string> names;
  for (const v1::Candidate& build : offer.candidates()) {
    for (const v1::Library& library : build.artifact().libraries()) {
      if (lacking.contains(library.name())) {
        names.insert(build.artifact().name());
      }
    }
  }
  return names;
}

// The program's folder, but for gfxdepot's own within it, is as it was.
absl::Status RemoveRoot(const Root& root, std::vector<std::string>& notes) {
  if (!root.program_folder()) return RemoveTree(root.folder());
  const Path& own = root.own_folder();
  // With the state gone first, what is left can no longer be taken for a swap.
  RETURN_IF_ERROR(RemoveTree(root.state_file()));
  RETURN_IF_ERROR(SyncFolder(own));
  for (const std::string& name : NamesIn(own)) {
    bool holds_files = !IsFolder(own / name);
    WalkFolder(own / name, [&](const std::string&, const FileInfo& info) {
      holds_files = holds_files || info.type != FileType::kFolder;
      return true;
    });
    if (holds_files && (name == kOriginals || name == kSuperseded ||
                        name.starts_with(kKept))) {
      notes.push_back(absl::StrCat((own / name).string(),
                                   " holds files that gfxdepot did not write, "
                                   "and stays until you remove it."));
    } else {
      RETURN_IF_ERROR(RemoveTree(own / name));
    }
  }
  if (NamesIn(own).empty()) RETURN_IF_ERROR(RemoveEmptyFolder(own));
  return SyncFolder(*root.program_folder());
}

// Gives each name the tree that it had, or none, and holds nothing.
absl::Status GoBack(const Root& root, const Libraries& libraries,
                    std::vector<std::string>& notes) {
  ASSIGN_OR_RETURN(LockedRoot locked, LockedRoot::Open(root));
  RETURN_IF_ERROR(Recover(locked));
  if (!locked.state().placed().empty()) {
    RETURN_IF_ERROR(CheckNotRunning(*root.program_folder()));
  }
  for (v1::Slot& slot : *locked.state().mutable_slots()) {
    const auto earlier = libraries.earlier().find(slot.name());
    const bool had_one = earlier != libraries.earlier().end();
    if (!slot.has_current() ||
        (had_one && earlier->second == slot.current().tree().folder())) {
      continue;
    }
    if (had_one && earlier->second == slot.previous().tree().folder()) {
      std::swap(*slot.mutable_current(), *slot.mutable_previous());
    } else {
      Retire(slot);
    }
  }
  RETURN_IF_ERROR(Publish(locked));
  notes.insert(notes.end(), locked.notes().begin(), locked.notes().end());
  return absl::OkStatus();
}

}  // namespace

bool Delivery::changes_anything() const {
  return std::ranges::count(preview.names(), v1::NameChange::ACTION_SWITCHED,
                            &v1::NameChange::action) > 0;
}

absl::StatusOr<Delivery> PlanDelivery(const Patient& program,
                                      const StoredFix& fix,
                                      const SyncOptions& options,
                                      client::Depot& depot) {
  ASSIGN_OR_RETURN(const v1::Offer offer, depot.GetOffer(options.channel));
  std::vector<Path> folders = {OwnFolderOf(program.best())};
  for (const BackEnd& back_end : program.mended) {
    const Path folder = OwnFolderOf(back_end);
    if (!absl::c_linear_search(folders, folder)) folders.push_back(folder);
  }
  std::optional<Delivery> first;
  for (const Path& folder : folders) {
    ASSIGN_OR_RETURN(Root root, folder.empty() ? Root::At(fix.OwnRoot())
                                               : Root::InProgram(folder));
    Delivery delivery = {std::move(root), options, {}};
    SyncOptions& own = delivery.options;
    // The keys that the root remembers hold for this too.
    SettingsChange change;
    *change.given.mutable_trust() = options.trust;
    own.on_step = [](absl::string_view) {};
    RETURN_IF_ERROR(
        Setup::Begin(delivery.root, change, /*dry_run=*/true, own).status());
    own.on_step = options.on_step;
    own.channel = options.channel;
    own.names = options.from_archive
                    ? std::set{offer.candidates(0).artifact().name()}
                    : NamesThatMayHelp(program, offer);
    own.program = program.place;
    own.variables = VariablesUnder(program.paths, program.variables);
    if (!own.names.empty()) {
      ASSIGN_OR_RETURN(RoundResult result,
                       PreviewSync(delivery.root, depot, own));
      RETURN_IF_ERROR(result.failure);
      delivery.preview = std::move(result.report);
    }
    if (delivery.changes_anything()) return delivery;
    if (!first) first = std::move(delivery);
  }
  return *std::move(first);
}

absl::StatusOr<Libraries> WayBackFrom(const Delivery& delivery) {
  const Root& root = delivery.root;
  Libraries libraries;
  libraries.set_folder(root.name());
  libraries.set_in_program(root.program_folder().has_value());
  libraries.set_is_new(HoldsNothing(root));
  ASSIGN_OR_RETURN(const v1::AgentState state, root.ReadState());
  for (const v1::Install& install : CurrentInstalls(state)) {
    (*libraries.mutable_earlier())[install.choice().name()] =
        install.tree().folder();
  }
  return libraries;
}

absl::StatusOr<RoundResult> Deliver(const Delivery& delivery,
                                    client::Depot& depot) {
  ASSIGN_OR_RETURN(const File claim, delivery.root.Claim());
  ASSIGN_OR_RETURN(const v1::Offer offer,
                   depot.GetOffer(delivery.options.channel));
  return Session(delivery.root, depot, delivery.options).Sync(offer);
}

absl::Status TakeBack(const Libraries& libraries,
                      std::vector<std::string>& notes) {
  ASSIGN_OR_RETURN(const Root root, RootOf(libraries));
  if (!Exists(libraries.in_program() ? root.own_folder() : root.folder())) {
    return absl::OkStatus();
  }
  if (libraries.in_program() && Exists(root.state_file())) {
    ASSIGN_OR_RETURN(const File claim, root.Claim());
    RETURN_IF_ERROR(GoBack(root, libraries, notes));
  }
  return libraries.is_new() ? RemoveRoot(root, notes) : absl::OkStatus();
}

absl::StatusOr<Given> GivenBy(const v1::FixRecord& record,
                              const Variables& inherited, bool settles) {
  Given given;
  for (const Libraries& libraries : record.libraries()) {
    ASSIGN_OR_RETURN(const Root root, RootOf(libraries));
    if (settles && Exists(root.state_file())) {
      ASSIGN_OR_RETURN(LockedRoot locked, LockedRoot::Open(root));
      RETURN_IF_ERROR(Recover(locked));
    }
    ASSIGN_OR_RETURN(const v1::AgentState state, root.ReadState());
    const std::vector<v1::Install> installs = CurrentInstalls(state);
    if (installs.empty()) continue;
    for (const v1::Install& install : installs) {
      given.names.insert(install.tree().libraries().begin(),
                         install.tree().libraries().end());
    }
    ASSIGN_OR_RETURN(Variables variables, CurrentVariables(root, inherited));
    given.variables.merge(variables);
  }
  std::erase_if(given.variables, [&](const auto& variable) {
    const auto& [name, value] = variable;
    return IsSteering(name) || IsSdkVariable(name) ||
           (value.empty() && !inherited.contains(name));
  });
  return given;
}

}  // namespace gfxdepot::agent
