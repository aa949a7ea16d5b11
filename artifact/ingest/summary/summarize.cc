#include "artifact/ingest/summary/summarize.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "artifact/formats/names.h"
#include "artifact/ingest/summary/libraries.h"
#include "artifact/limits.h"
#include "artifact/linkage.h"
#include "base/version.h"
#include "gpu/tables.h"

namespace gfxdepot::artifact {
namespace {

absl::flat_hash_set<absl::string_view> TargetIdsIn(const Files& files) {
  absl::flat_hash_set<absl::string_view> ids;
  for (const v1::FileEntry& file : files) {
    for (const v1::CodeUnit& unit : file.facts().units()) {
      for (const v1::CodeEntry& entry : unit.entries()) {
        ids.insert(entry.target());
      }
    }
  }
  ids.erase("");
  return ids;
}

// These bound the work of finding the libraries.
absl::Status CheckVariety(const Files& files, const FileIndex& index) {
  std::set<std::string> targets;
  for (const absl::string_view id : TargetIdsIn(files)) targets.emplace(id);
  absl::flat_hash_set<absl::string_view> homes;
  for (const v1::FileEntry& file : files) {
    if (file.facts().has_binary() && !file.facts().units().empty()) {
      homes.insert(file.path());
    }
    if (RoleOf(file.path()) != Role::kNone) homes.insert(FolderOf(file.path()));
  }
  for (const v1::FileEntry& file : files) {
    if (!homes.contains(FolderOf(file.path()))) continue;
    for (const gpu::Target& named : TargetsInName(file.path())) {
      targets.insert(named.id());
    }
  }
  if (targets.size() > kMaxTargets) {
    return OverLimit("the number of targets", kMaxTargets, "targets");
  }
  if (homes.size() > kMaxLibraries) {
    return OverLimit("the number of libraries and Tensile folders",
                     kMaxLibraries, "in all");
  }
  // A link repeats its file's records, and a merged index is read per target.
  uint64_t records = 0;
  for (const v1::FileEntry& entry : files) {
    const v1::FileEntry* file = index.Follow(entry);
    if (file == nullptr) continue;
    const v1::TensileData& data = file->facts().tensile();
    const uint64_t names = data.shards_size() + data.processors_size();
    const bool merged = names > 0 && TargetsInName(entry.path()).empty();
    records += names * (merged ? targets.size() : 1);
    for (const v1::CodeUnit& unit : file->facts().units()) {
      records += 1 + unit.entries_size();
    }
    if (records > kMaxManifestRecords) {
      return OverLimit("the list of its code", kMaxManifestRecords, "records");
    }
  }
  return absl::OkStatus();
}

const v1::HostBinary& BinaryOf(const v1::Library& library,
                               const FileIndex& index) {
  const v1::FileEntry* file = index.Find(library.binary_path());
  return file != nullptr ? file->facts().binary()
                         : v1::HostBinary::default_instance();
}

// An artifact is for one system: the one that most of its libraries are for.
void ChooseSystem(const FileIndex& index, std::vector<v1::Library>& libraries,
                  v1::ArtifactSummary& summary, Problems& problems) {
  std::map<std::pair<std::string, std::string>, int> votes;
  int most = 0;
  for (const v1::Library& library : libraries) {
    const v1::HostBinary& binary = BinaryOf(library, index);
    if (binary.os().empty() || ++votes[{binary.os(), binary.cpu()}] <= most) {
      continue;
    }
    ++most;
    summary.set_os(binary.os());
    summary.set_cpu(binary.cpu());
  }
  std::erase_if(libraries, [&](const v1::Library& library) {
    const v1::HostBinary& binary = BinaryOf(library, index);
    if (binary.os().empty() ||
        (binary.os() == summary.os() && binary.cpu() == summary.cpu())) {
      return false;
    }
    problems.Warn(
        "OTHER_SYSTEM", library.binary_path(),
        absl::StrCat(library.binary_path(), " is for ", binary.os(), " on ",
                     binary.cpu(), " and is not counted; upload it by itself"));
    return true;
  });
}

void Raise(std::string& highest, const std::string& version) {
  if (!version.empty() && Version(highest) < Version(version)) {
    highest = version;
  }
}

// Those of all that must load.
v1::RuntimeNeeds FindNeeds(const Files& files,
                           const v1::ArtifactSummary& summary) {
  const Linkage linkage(files, summary);
  v1::RuntimeNeeds needs;
  std::set<std::string> lacking;
  for (const v1::FileEntry* file : linkage.essential()) {
    const v1::HostBinary& binary = file->facts().binary();
    Raise(*needs.mutable_glibc(), binary.glibc());
    Raise(*needs.mutable_libstdcxx(), binary.libstdcxx());
    for (const std::string& name : binary.needed()) {
      const Linkage::Supply* supply = linkage.Find(name, file->path());
      if (supply == nullptr) lacking.insert(name);
      if (LibraryNameOf(name).starts_with("amdhip64") &&
          HipMajorOf(name) >= needs.hip_major()) {
        needs.set_hip_major(HipMajorOf(name));
        needs.set_bundled_hip_path(supply != nullptr ? supply->file->path()
                                                     : "");
      }
    }
  }
  if (linkage.Find("libstdc++.so.6", "") != nullptr) needs.clear_libstdcxx();
  needs.mutable_libraries()->Add(lacking.begin(), lacking.end());
  return needs;
}

void AddTargets(v1::ArtifactSummary& summary) {
  std::map<gpu::Target, v1::TargetCode> totals;
  for (const v1::Library& library : summary.libraries()) {
    for (const v1::TargetCode& code : library.targets()) {
      v1::TargetCode& total = totals[*ParseTarget(code.id())];
      total.set_id(code.id());
      Accumulate(code, total);
    }
  }
  for (auto& [target, total] : totals) {
    *summary.add_targets() = std::move(total);
  }
}

// Tensile's own files are judged with their pack.
void CheckOtherFile(const v1::FileEntry& file, const FileIndex& index,
                    Problems& problems) {
  const std::string& path = file.path();
  if (RoleOf(path) != Role::kNone) return;
  if (index.Follow(file) == nullptr && file.link_target() != ".") {
    problems.Warn("DANGLING_LINK", path,
                  absl::StrCat(path, " is a link to ", file.link_target(),
                               ", which is not in the upload"));
  }
  if (!file.facts().fault().empty()) {
    problems.Warn("DAMAGED_FILE", path,
                  absl::StrCat(path, " is damaged: ", file.facts().fault()));
  }
  Requirement held;
  for (const v1::CodeUnit& unit : file.facts().units()) held.Add(unit);
  if (held.codes.empty()) return;
  for (const gpu::Target& named : TargetsInName(path)) {
    const auto loads = [&](const Code& code) {
      return code.target.processor().generic() ||
             code.target.processor() == named.processor();
    };
    if (std::ranges::any_of(held.codes, loads)) continue;
    problems.Warn(
        "NAME_MISMATCH", path,
        absl::StrCat(path, " holds code for ", held.codes[0].target.id(),
                     ", and none for ", named.id()));
  }
}

}  // namespace

void AddGenericMembers(v1::ManifestData& data) {
  std::set<gpu::Processor> held;
  for (const absl::string_view id : TargetIdsIn(data.files())) {
    held.insert(ParseTarget(id)->processor());
  }
  for (const auto& [processor, info] : gpu::Tables::Builtin().processors()) {
    if (!info.generic || !held.contains(*info.generic)) continue;
    v1::GenericMember& member = *data.add_generic_members();
    member.set_processor(processor.name());
    member.set_generic(info.generic->name());
  }
}

absl::StatusOr<v1::ArtifactSummary> Summarize(const v1::ManifestData& data) {
  const Files& files = data.files();
  const FileIndex index(files);
  RETURN_IF_ERROR(CheckVariety(files, index));
  Problems problems;
  v1::ArtifactSummary summary;
  std::vector<v1::Library> libraries =
      FindLibraries(files, index, GenericsOf(data), problems);
  if (libraries.size() > kMaxLibraries) {
    return OverLimit("the number of libraries", kMaxLibraries, "libraries");
  }
  ChooseSystem(index, libraries, summary, problems);
  summary.mutable_libraries()->Add(libraries.begin(), libraries.end());
  AddTargets(summary);
  *summary.mutable_needs() = FindNeeds(files, summary);
  for (const v1::FileEntry& file : files) {
    CheckOtherFile(file, index, problems);
    summary.set_size(summary.size() + file.size());
    if (file.kind() == v1::FileEntry::FILE) {
      summary.set_file_count(summary.file_count() + 1);
    }
  }
  if (summary.targets().empty()) {
    *summary.add_problems() = FatalProblem(
        "NO_USABLE_TARGET",
        libraries.empty()
            ? "no AMD GPU code can be read in it; give a ROCm library or a "
              "Tensile folder, and what has none in the same command"
            : "no usable target is left; the other problems say why");
  }
  for (v1::Problem& problem : problems.List()) {
    *summary.add_problems() = std::move(problem);
  }
  return summary;
}

uint32_t HipMajorOf(absl::string_view soname) {
  static const RE2& numbered = *new RE2(
      R"(libamdhip64(?:-[0-9a-f]{8})?\.so\.(\d{1,3})\b.*|amdhip64_(\d{1,3})\.dll)");
  const std::string name = absl::AsciiStrToLower(soname);
  if (name == "amdhip64.dll") return 5;
  std::string on_linux;
  std::string on_windows;
  return RE2::FullMatch(name, numbered, &on_linux, &on_windows)
             ? std::stoul(on_linux + on_windows)
             : 0;
}

}  // namespace gfxdepot::artifact
