#include "agent/fix/record.h"

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "agent/fix/hook.h"
#include "agent/fix/own_file.h"
#include "agent/host/platform.h"
#include "agent/program/program.h"
#include "agent/root/state.h"
#include "base/digest.h"
#include "base/status.h"
#include "base/text.h"
#include "gpu/tables.h"

namespace gfxdepot::agent {
namespace {

constexpr uint32_t kRecordFormat = 1;
constexpr absl::string_view kEnding = ".json";

Path UsersFolder(const Surroundings& around) {
  return around.user.data_folder / "gfxdepot/fixes";
}

std::vector<Path> FoldersOf(const Surroundings& around) {
  std::vector<Path> folders = {UsersFolder(around)};
  for (const Path& machine : around.machines) {
    folders.push_back(MachineFixesFolder(machine));
  }
  return folders;
}

absl::StatusOr<v1::FixRecord> Read(const Path& file) {
  ASSIGN_OR_RETURN(const std::string json, ReadFile(file));
  v1::FixRecord record;
  const bool parsed = ParseJson(json, record);
  if (record.format_version() > kRecordFormat) {
    return WithReason(
        absl::FailedPreconditionError(absl::StrCat(
            file.string(),
            " is newer than this release reads. Upgrade gfxdepot")),
        "NEWER_FORMAT");
  }
  if (parsed && Path(record.program()).is_absolute()) return record;
  return WithReason(
      absl::FailedPreconditionError(
          absl::StrCat(file.string(),
                       " is damaged. Remove it, and run `gfxdepot fix` again")),
      "DAMAGED_STATE");
}

// Those that do not exist yet, the outermost first.
std::vector<Path> MissingFolders(const Path& folder) {
  std::vector<Path> missing;
  for (Path up = folder; up.has_filename() && !Exists(up);
       up = up.parent_path()) {
    missing.insert(missing.begin(), up);
  }
  return missing;
}

}  // namespace

Surroundings Surroundings::Of(const Path& sysfs_root,
                              const Variables& variables) {
  const Path top = AbsolutePath(sysfs_root / "..").value_or("/");
  Surroundings around = {BeneficiaryOf(variables), {top}};
  if (top != Path("/")) around.machines.emplace_back("/");
  return around;
}

std::vector<Service> Surroundings::Services() const {
  return ListServices(machines, user.home);
}

Path StoredFix::OwnRoot() const {
  return absl::StripSuffix(file.string(), kEnding);
}

absl::StatusOr<StoredFix> FixOf(const ProgramPlace& place,
                                const Surroundings& around) {
  const std::string& path = place.path.string();
  if (Printable(path) != path) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the path ", Printable(path),
        " is not printable UTF-8. Rename it, or give a link to it"));
  }
  StoredFix fix;
  v1::FixRecord& record = fix.record;
  record.set_format_version(kRecordFormat);
  record.set_program(path);
  Path folder = UsersFolder(around);
  if (place.service) {
    record.set_service(ValidUtf8(place.service->name));
    record.set_service_of_user(place.service->machine.empty());
    if (!record.service_of_user()) {
      folder = MachineFixesFolder(place.service->machine);
    }
  }
  // A service has one drop-in, by whichever name its program is fixed.
  const Digest id = Digest::Of(place.service ? record.service() : path);
  fix.file = folder / absl::StrCat(ShortId(id.hex()), kEnding);
  // It may have been fixed by way of a link.
  for (const StoredFix& known : ListFixes(around)) {
    const Path program = known.record.program();
    if (!place.service && known.record.service().empty() && !Exists(fix.file) &&
        program.filename() == place.path.filename() && LiesIn(program, path) &&
        LiesIn(path, program)) {
      return known;
    }
  }
  if (Exists(fix.file)) {
    ASSIGN_OR_RETURN(record, Read(fix.file));
    record.set_program(path);
  }
  return fix;
}

std::vector<StoredFix> ListFixes(const Surroundings& around) {
  std::vector<StoredFix> fixes;
  for (const Path& folder : FoldersOf(around)) {
    for (const Path& file : PathsLike(folder, absl::StrCat("*", kEnding))) {
      if (auto record = Read(file); record.ok()) {
        fixes.push_back({file, *std::move(record)});
      }
    }
  }
  return fixes;
}

std::vector<StoredFix> FixesAt(const Path& path, const Surroundings& around) {
  const Path name = NameOfPath(path);
  const auto top_of = [](const Path& one) {
    const absl::StatusOr<ProgramPlace> place = PlaceAt(one);
    return place.ok() ? place->top : Path();
  };
  const Path top = top_of(name);
  std::multimap<std::pair<int, bool>, StoredFix> by_nearness;
  for (StoredFix& fix : ListFixes(around)) {
    const Path program = fix.record.program();
    const bool holds_it = LiesIn(name, program);
    const bool is_part = LiesIn(program, name);
    const Path its_top = top_of(program);
    if (!holds_it && !is_part && !LiesIn(top, its_top) &&
        !LiesIn(its_top, top)) {
      continue;
    }
    const int distance = (holds_it ? 0 : 2) + (is_part ? 0 : 1);
    by_nearness.emplace(std::pair(distance, !fix.record.service().empty()),
                        std::move(fix));
  }
  std::vector<StoredFix> fixes;
  fixes.reserve(by_nearness.size());
  for (auto& [nearness, fix] : by_nearness) fixes.push_back(std::move(fix));
  return fixes;
}

absl::StatusOr<std::vector<ProgramPlace>> ProgramsMeant(
    const std::vector<std::string>& names, const Variables& variables,
    const Surroundings& around) {
  const std::vector<Service> services = around.Services();
  std::vector<ProgramPlace> places;
  for (const std::string& name : names) {
    ASSIGN_OR_RETURN(const auto found,
                     LocateProgram(name, variables, services));
    places.insert(places.end(), found.begin(), found.end());
  }
  if (!names.empty()) return places;
  // What nobody named is looked for on the machine that has the GPUs.
  const Surroundings own = {around.user, {around.machines[0]}};
  const std::vector<Service> own_services = own.Services();
  for (const StoredFix& fix : ListFixes(own)) {
    if (auto place = PlaceOf(fix.record, own_services)) {
      places.push_back(*place);
    }
  }
  const std::vector<ProgramPlace> fixed = places;
  for (ProgramPlace& place :
       FindPrograms(own.machines[0], variables, own_services)) {
    if (absl::c_none_of(fixed, [&](const ProgramPlace& known) {
          return place.service ? known.service &&
                                     known.service->name == place.service->name
                               : LiesIn(place.path, known.path) ||
                                     LiesIn(place.top, known.top);
        })) {
      places.push_back(std::move(place));
    }
  }
  return places;
}

std::optional<ProgramPlace> PlaceOf(const v1::FixRecord& record,
                                    const std::vector<Service>& services) {
  absl::StatusOr<ProgramPlace> place = PlaceAt(record.program());
  if (!place.ok()) return std::nullopt;
  if (record.service().empty()) return *place;
  for (const Service& service : services) {
    if (service.name == record.service() &&
        service.machine.empty() == record.service_of_user()) {
      return AsService(*place, service);
    }
  }
  return std::nullopt;
}

std::optional<StoredFix> FixInForce(const ProgramPlace& place,
                                    const Surroundings& around) {
  for (StoredFix& fix : FixesAt(place.path, around)) {
    const v1::FixRecord& record = fix.record;
    // A unit may have gained a file that wins over the drop-in.
    const bool comes_last =
        !place.service ||
        absl::c_all_of(DropInFiles(*place.service, {}), [&](const auto& file) {
          return absl::c_linear_search(record.hooks(), file.first.string());
        });
    const bool has_any =
        !record.hooks().empty() || !OwnLastingVariables(record).empty();
    if (record.service() == (place.service ? place.service->name : "") &&
        comes_last && has_any && absl::c_all_of(record.hooks(), IsOwnFile)) {
      return std::move(fix);
    }
  }
  return std::nullopt;
}

absl::Status SaveFix(StoredFix& fix, const Surroundings& around) {
  v1::FixRecord& record = fix.record;
  std::set<Path> folders = {fix.file.parent_path()};
  for (const Path hook : record.hooks()) folders.insert(hook.parent_path());
  std::set<std::string> made(record.made_folders().begin(),
                             record.made_folders().end());
  std::set<Path> missing;
  for (const Path& folder : folders) {
    for (const Path& one : MissingFolders(folder)) missing.insert(one);
    // Whichever fix is undone last takes a shared folder away.
    for (const StoredFix& other : ListFixes(around)) {
      for (const std::string& theirs : other.record.made_folders()) {
        if (LiesIn(folder, theirs)) made.insert(theirs);
      }
    }
  }
  made.insert(missing.begin(), missing.end());
  record.mutable_made_folders()->Assign(made.begin(), made.end());
  RETURN_IF_ERROR(MakeFolders(fix.file.parent_path()));
  RETURN_IF_ERROR(WriteFileDurably(fix.file, AsJson(record)));
  for (const Path& folder : folders) RETURN_IF_ERROR(MakeFolders(folder));
  missing.insert(fix.file);
  for (const Path& path : missing) around.user.Give(path);
  return absl::OkStatus();
}

absl::Status RemoveFix(const StoredFix& fix) {
  std::vector<Path> folders(fix.record.made_folders().begin(),
                            fix.record.made_folders().end());
  std::ranges::sort(folders, std::greater());
  const auto remove_empty = [&] {
    for (const Path& folder : folders) {
      if (RemoveEmptyFolder(folder).ok()) {
        SyncFolder(folder.parent_path()).IgnoreError();
      }
    }
  };
  // While the record still names them, and then those that held it.
  remove_empty();
  RETURN_IF_ERROR(RemoveDrafts(fix.file.parent_path()));
  if (Exists(fix.file)) {
    RETURN_IF_ERROR(RemoveFile(fix.file));
    RETURN_IF_ERROR(SyncFolder(fix.file.parent_path()));
  }
  remove_empty();
  return absl::OkStatus();
}

void TidyRecords(const Surroundings& around) {
  for (const Path& folder : FoldersOf(around)) {
    RemoveDrafts(folder).IgnoreError();
    RemoveEmptyFolder(folder).IgnoreError();
  }
  RemoveEmptyFolder(UsersFolder(around).parent_path()).IgnoreError();
}

std::string StampNow(const v1::FixRecord& record) {
  return StampOfPaths(
      std::vector(record.watched().begin(), record.watched().end()));
}

std::vector<std::string> GpusAt(const Path& sysfs_root) {
  const v1::DeviceList list = ReadDevices(sysfs_root, gpu::Tables::Builtin())
                                  .value_or(v1::DeviceList());
  std::vector<std::string> gpus;
  for (const v1::Device& device : list.devices()) {
    gpus.push_back(device.processor());
  }
  return gpus;
}

bool GpusHaveChanged(const v1::FixRecord& record) {
  const std::vector<std::string> gpus = GpusAt(record.sysfs_root());
  return !gpus.empty() && !std::ranges::equal(gpus, record.gpus());
}

}  // namespace gfxdepot::agent
