#include "agent/program/graft.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "agent/host/loader.h"
#include "agent/host/steering.h"
#include "agent/program/placed.h"
#include "artifact/formats/names.h"
#include "artifact/library_unit.h"
#include "base/status.h"
#include "base/text.h"
#include "gpu/target.h"

namespace gfxdepot::agent {
namespace {

using Names = std::set<std::string>;
using policy::ProgramVerdict;

void KeepTargets(absl::FunctionRef<bool(const std::string& id)> keeps,
                 v1::Library& library) {
  auto& targets = *library.mutable_targets();
  targets.erase(std::remove_if(targets.begin(), targets.end(),
                               [&](const v1::TargetCode& code) {
                                 return !keeps(code.id());
                               }),
                targets.end());
}

bool IsCut(const v1::StoredTree& tree, const std::string& target) {
  return absl::c_linear_search(tree.cut_processors(),
                               gpu::ProcessorNameOf(target));
}

// The library as the program has it once `placed` is out again.
std::optional<GpuFile> OwnFile(const Root& root, const BackEnd& now,
                               const v1::PlacedLibrary& placed) {
  const std::string& name = NameOf(placed);
  if (absl::c_any_of(placed.entries(), IsBinary)) {
    const Path originals = OriginalsOf(root, name);
    for (const std::string& entry : NamesIn(originals)) {
      if (auto own = ExamineLibrary(originals / entry)) {
        own->path = *root.program_folder() / entry;
        return own;
      }
    }
    return std::nullopt;
  }
  const auto found = std::ranges::find(now.gpu_files, name, &GpuFile::name);
  if (found == now.gpu_files.end()) return std::nullopt;
  GpuFile own = *found;
  if (!own.kernels) return own;
  KeepTargets([&](const std::string& id) { return !IsCut(placed.tree(), id); },
              *own.kernels);
  return own;
}

void Insert(const v1::Library& library, const Parcel& parcel,
            const Path& folder, BackEnd& back_end) {
  const std::string& name = library.name();
  std::vector<GpuFile>& files = back_end.gpu_files;
  auto own = std::ranges::find(files, name, &GpuFile::name);
  const std::string label = absl::StrCat("the new ", name);
  if (!library.binary_path().empty()) {
    // A binary that comes without kernels takes the old ones out with it.
    const bool loses_kernels =
        own != files.end() && own->kernels && library.kernels_path().empty();
    const bool expendable = own != files.end() && own->expendable;
    if (own != files.end()) files.erase(own);
    GpuFile& file = files.emplace_back(GpuFile{
        .path = label, .expendable = expendable, .code = {library, true}});
    if (loses_kernels) file.kernels.emplace().set_name(name);
    return;
  }
  if (own == files.end()) return;
  if (library.in_kpack()) {
    own->code.library.mutable_targets()->MergeFrom(library.targets());
  }
  if (library.kernels_path().empty()) return;
  v1::Library kernels = library;
  kernels.clear_in_kpack();
  if (own->kernels && !folder.empty() && KeepsOwnKernels(folder, name) &&
      !parcel.merged.contains(name)) {
    kernels.mutable_targets()->MergeFrom(own->kernels->targets());
  }
  own->kernels = kernels;
  own->kernels_folder = label;
}

bool Served(const v1::DeviceFit& fit) { return !fit.code_target().empty(); }

std::string WhyUnserved(const v1::DeviceFit& fit) {
  return absl::StrCat(fit.processor(), " (", fit.reason(), ")");
}

// An override that the user has set serves too, though no plan would choose it.
void AddUsersOverride(const policy::BackEnd& back_end,
                      const Variables& variables, ProgramVerdict& verdict) {
  if (!variables.contains(gpu::kOverride) || back_end.os == "windows") return;
  const auto seen = gpu::Processor::FromOverride(variables.at(gpu::kOverride));
  if (!seen.ok()) return;
  const gpu::Tables& tables = gpu::Tables::Builtin();
  const auto gaps = policy::GapsOn(gpu::Target(*seen), back_end, tables);
  if (absl::c_any_of(gaps, [](const auto& gap) { return gap.fatal; })) return;
  for (size_t i = 0; i < verdict.devices.size(); ++i) {
    const auto own = gpu::Processor::Parse(verdict.devices[i].processor());
    if (!own.ok() || *own == *seen ||
        tables.Judge(*own, *seen).verdict !=
            gpu::Substitution::Verdict::kOptIn ||
        (Served(verdict.devices[i]) && verdict.gaps[i].size() <= gaps.size())) {
      continue;
    }
    verdict.devices[i].set_code_target(seen->name());
    verdict.gaps[i] = gaps;
    verdict.works = back_end.unmet.empty();
  }
}

// Empty if the program is none the worse.
std::string LossIn(const ProgramVerdict& before, const ProgramVerdict& after,
                   const v1::Profile& profile, const Names& had) {
  if (!before.works) return "";
  for (size_t i = 0; i < before.devices.size(); ++i) {
    if (!Served(before.devices[i])) continue;
    if (!Served(after.devices[i])) {
      if (profile.devices(i).integrated() && after.cards > before.cards) {
        continue;
      }
      return "the program would lose " + WhyUnserved(after.devices[i]);
    }
    for (const policy::Gap& gap : after.gaps[i]) {
      if (had.contains(gap.library) &&
          std::ranges::count(before.gaps[i], gap.library,
                             &policy::Gap::library) == 0) {
        return absl::StrCat("the program would lose ", gap.library, " on ",
                            after.devices[i].processor(), " (", gap.path, ": ",
                            gap.reason, ")");
      }
    }
  }
  return "";
}

// Whether HIP would load the code on one of the GPUs that the verdict serves.
bool IsUsed(const std::string& target, const ProgramVerdict& verdict,
            const gpu::Tables& tables) {
  const auto code = artifact::ParseTarget(target);
  return code && absl::c_any_of(verdict.devices, [&](const v1::DeviceFit& fit) {
           const auto seen = artifact::ParseTarget(fit.effective_processor());
           return Served(fit) && seen && tables.Loads(*seen, *code);
         });
}

void Align(const ProgramVerdict& verdict,
           google::protobuf::RepeatedPtrField<v1::DeviceFit>& fits) {
  for (int i = 0; i < fits.size(); ++i) {
    const v1::DeviceFit& whole = verdict.devices[i];
    v1::DeviceFit& fit = fits[i];
    const auto code = artifact::ParseTarget(fit.code_target());
    fit.set_effective_processor(whole.effective_processor());
    if (code && Served(whole) &&
        (code->processor().generic() ||
         code->processor().name() == whole.effective_processor())) {
      continue;
    }
    fit.clear_code_target();
    fit.set_fit(v1::FIT_NONE);
    fit.set_reason(Served(whole) ? "the program's own code serves it"
                                 : whole.reason());
  }
}

}  // namespace

Graft::Graft(const ProgramFolder& program, v1::Profile profile,
             const Root& root, const v1::AgentState& state, Wishes wishes)
    : program_(program),
      profile_(std::move(profile)),
      wishes_(std::move(wishes)) {
  for (const v1::PlacedLibrary& placed : state.placed()) {
    if (NameOf(placed) == artifact::kKpackUnit) continue;
    placed_[Path(placed.tree().folder()).parent_path()][NameOf(placed)] =
        OwnFile(root, program.main(), placed);
  }
}

void Graft::Learn(const artifact::Manifest& manifest) {
  manifests_.insert_or_assign(manifest.id().hex(), manifest);
}

void Graft::Narrow(const Names& names, const gpu::Tables& tables,
                   policy::Shortlist& offered) {
  parcels_.clear();
  for (policy::Contender& build : offered) {
    const v1::ArtifactSummary& artifact = *build.artifact;
    Wishes wishes = wishes_;
    for (const auto& [library, own] : placed_[artifact.name()]) {
      wishes.placed.insert(library);
    }
    const auto manifest = manifests_.find(artifact.id());
    absl::StatusOr<Parcel> parcel = PackParcel(
        artifact, manifest != manifests_.end() ? &manifest->second : nullptr,
        program_, wishes);
    if (parcel.ok()) {
      parcels_.emplace(artifact.id(), *std::move(parcel));
    } else {
      build.exclusions.push_back({ValidUtf8(parcel.status().message())});
    }
  }
  const std::map<std::string, Parcel> all = parcels_;
  for (policy::Contender& build : offered) {
    const std::string id = build.artifact->id();
    if (!all.contains(id)) continue;
    Names pending;
    for (const auto& [ignored, other] : all) {
      const std::string& name = other.artifact.name();
      if (name != build.artifact->name() &&
          (names.empty() || names.contains(name))) {
        pending.insert(other.units.begin(), other.units.end());
      }
    }
    const auto verdict = Weigh(With({all.at(id)}, pending), tables);
    if (!verdict.ok()) {
      build.exclusions.push_back({ValidUtf8(verdict.status().message())});
      parcels_.erase(id);
      continue;
    }
    const auto usable =
        std::make_shared<v1::ArtifactSummary>(all.at(id).artifact);
    for (v1::Library& library : *usable->mutable_libraries()) {
      KeepTargets(
          [&](const std::string& target) {
            return IsUsed(target, *verdict, tables);
          },
          library);
    }
    // Kernels alone have their binary now.
    usable->set_os(program_.main().os);
    build.artifact = usable;
  }
}

const Parcel* Graft::ParcelOf(const std::string& artifact_id) const {
  return parcels_.contains(artifact_id) ? &parcels_.at(artifact_id) : nullptr;
}

absl::StatusOr<std::vector<std::string>> Graft::Settle(
    const gpu::Tables& tables, std::vector<v1::Install>& installs) const {
  if (installs.empty()) return std::vector<std::string>();
  std::vector<Parcel> parcels;
  for (const v1::Install& install : installs) {
    const Parcel* known = ParcelOf(install.artifact().id());
    Parcel& parcel = parcels.emplace_back(
        known != nullptr ? *known : Parcel{install.artifact()});
    for (v1::Library& library : *parcel.artifact.mutable_libraries()) {
      KeepTargets(
          [&](const std::string& id) { return IsCut(install.tree(), id); },
          library);
    }
  }
  ASSIGN_OR_RETURN(const ProgramVerdict verdict, Weigh(With(parcels), tables));
  std::vector<v1::Install> settled = installs;
  for (v1::Install& install : settled) {
    install.mutable_environment()->clear();
    install.mutable_environment()->insert(verdict.environment.begin(),
                                          verdict.environment.end());
    v1::Choice& choice = *install.mutable_choice();
    Align(verdict, *choice.mutable_devices());
    for (v1::LibraryFit& library : *choice.mutable_libraries()) {
      Align(verdict, *library.mutable_devices());
    }
    if (absl::c_none_of(choice.devices(), Served)) {
      return absl::FailedPreconditionError(
          "the program would run none of its code");
    }
  }
  installs = std::move(settled);
  std::vector<std::string> lacks = policy::ShortfallsOf(verdict);
  const std::string& trouble = program_.main().path_trouble;
  if (!trouble.empty()) lacks.push_back(trouble);
  return lacks;
}

std::vector<BackEnd> Graft::With(const std::vector<Parcel>& parcels,
                                 const Names& pending) const {
  std::vector<BackEnd> after = program_.back_ends;
  for (BackEnd& back_end : after) {
    Names renewed;
    Names supplied = pending;
    for (const Parcel& parcel : parcels) {
      const auto earlier = placed_.find(parcel.artifact.name());
      if (earlier != placed_.end()) {
        for (const auto& [library, own] : earlier->second) {
          std::erase_if(back_end.gpu_files, [&](const GpuFile& file) {
            return file.name() == library;
          });
          if (own) back_end.gpu_files.push_back(*own);
        }
      }
      for (const v1::Library& library : parcel.artifact.libraries()) {
        Insert(library, parcel, program_.path, back_end);
        renewed.insert(library.name());
      }
      supplied.insert(parcel.supplies.begin(), parcel.supplies.end());
    }
    // What is met by then, or was the need of a file that has left. Where HIP
    // is missing, validation says so, and without it a container may bring one.
    std::erase_if(back_end.unmet, [&](const policy::UnmetNeed& need) {
      const std::string name = artifact::LibraryNameOf(need.name);
      return supplied.contains(name) || name.starts_with(kHipLibrary) ||
             (IsBinary(Path(need.needer).filename()) &&
              supplied.contains(artifact::LibraryNameOf(need.needer)));
    });
    for (const Parcel& parcel : parcels) {
      for (const policy::UnmetNeed& need : parcel.unmet) {
        if (!supplied.contains(artifact::LibraryNameOf(need.name))) {
          back_end.unmet.push_back(need);
        }
      }
    }
    SpareAllBut(renewed, back_end);
    std::erase_if(back_end.gpu_files, [&](const GpuFile& file) {
      return pending.contains(file.name()) && !renewed.contains(file.name());
    });
  }
  return after;
}

absl::StatusOr<ProgramVerdict> Graft::Weigh(const std::vector<BackEnd>& after,
                                            const gpu::Tables& tables) const {
  ASSIGN_OR_RETURN(ProgramVerdict verdict,
                   policy::JudgeProgram(Judged(after), profile_, tables));
  const auto refusal = [](absl::string_view why) {
    return absl::FailedPreconditionError(why);
  };
  if (const auto& unmet = after[verdict.back_end].unmet; !unmet.empty()) {
    return refusal(absl::StrCat(
        "with it the program would not start: ", unmet[0].needer, " needs ",
        unmet[0].name, unmet[0].fault.empty() ? ", which is not there" : "; ",
        unmet[0].fault));
  }
  if (verdict.devices.empty()) {
    return refusal("this host has no usable AMD GPU");
  }
  if (!verdict.works) {
    return refusal("with it the program could not use " +
                   WhyUnserved(verdict.devices[0]));
  }
  // As it is now, and by the same measure.
  std::vector<BackEnd> now = With({});
  Names had;
  for (size_t i = 0; i < now.size(); ++i) {
    for (GpuFile& file : now[i].gpu_files) {
      const auto later =
          std::ranges::find(after[i].gpu_files, file.name(), &GpuFile::name);
      file.expendable = later != after[i].gpu_files.end() && later->expendable;
      if (!file.lost_kernels()) had.insert(file.name());
    }
  }
  ASSIGN_OR_RETURN(ProgramVerdict before,
                   policy::JudgeProgram(Judged(now), profile_, tables));
  AddUsersOverride(Judged(now[before.back_end]), program_.variables, before);
  const std::string loss = LossIn(before, verdict, profile_, had);
  if (!loss.empty()) return refusal("with it " + loss);
  return verdict;
}

}  // namespace gfxdepot::agent
