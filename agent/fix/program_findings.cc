#include <algorithm>
#include <iterator>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "agent/fix/doctor.h"
#include "agent/fix/per_system.h"
#include "agent/host/platform.h"
#include "agent/host/steering.h"
#include "agent/program/outline.h"
#include "agent/root/environment.h"
#include "artifact/formats/names.h"
#include "base/text.h"
#include "gpu/sources.h"
#include "gpu/target.h"

namespace gfxdepot::agent {
namespace {

using policy::Gap;

// "a, b, c and 4 more".
std::string Listed(std::vector<std::string> items) {
  constexpr size_t kMost = 4;
  if (items.size() > kMost) {
    items[kMost - 1] = absl::StrCat(items.size() - kMost + 1, " more");
    items.resize(kMost);
  }
  const std::string last = items.back();
  items.pop_back();
  return absl::StrCat(absl::StrJoin(items, ", "), items.empty() ? "" : " and ",
                      last);
}

class ProgramDoctor {
 public:
  ProgramDoctor(const Symptoms& symptoms, const Patient& program)
      : host_(symptoms.host),
        program_(program),
        verdict_(program.verdict),
        visible_(SeenBy(program, host_)),
        variables_(program.best().os == host_.profile.os() ? program.variables
                                                           : Variables()),
        from_shell_(program.variables == symptoms.variables) {}

  std::vector<v1::Finding> Run() && {
    if (const Variables setting = AdmissionFor(program_); !setting.empty()) {
      Add("INTEGRATED_UNUSED",
          absl::StrCat(program_.place.path.string(),
                       " uses no integrated GPU unless ",
                       setting.begin()->first, " says so."),
          FixWith(setting));
    }
    if (const std::string& trouble = program_.best().path_trouble;
        !trouble.empty()) {
      Add("UNUSABLE_PATH", trouble,
          "# move the program to a short path of plain letters, such as "
          "C:\\AI");
    }
    if (absl::c_any_of(program_.back_ends,
                       [&](const BackEnd& one) { return WorksNow(one); })) {
      return std::move(findings_);
    }
    CheckNeeds();
    CheckPaths();
    CheckKernels();
    std::set<std::string> seen;
    for (const v1::Device& device : visible_) {
      if (seen.insert(device.target()).second) CheckCode(device);
    }
    return std::move(findings_);
  }

 private:
  void Add(const char* reason, const std::string& message,
           const std::string& fix) {
    findings_.push_back(MakeFinding(reason, message, fix));
  }

  // As the program is started now.
  std::optional<gpu::Target> SeenAs(const v1::Device& device,
                                    const std::string& by) const {
    auto own = artifact::ParseTarget(device.target());
    if (!own || !kDriver.reads_override || !variables_.contains(by)) return own;
    const auto code = gpu::Processor::FromOverride(variables_.at(by));
    return code.ok() ? gpu::Target(*code, own->sramecc(), own->xnack()) : own;
  }

  std::vector<Gap> FatalGaps(const BackEnd& back_end,
                             const v1::Device& device) const {
    const auto seen = SeenAs(device, OverrideFor(device, variables_));
    if (!seen) return {};
    const gpu::Tables& tables = gpu::Tables::Builtin();
    const policy::BackEnd judged = Judged(back_end);
    std::vector<Gap> gaps = policy::GapsOn(*seen, judged, tables);
    std::erase_if(gaps, std::not_fn(&Gap::fatal));
    if (!gaps.empty() || !judged.reads_only_plain_override) return gaps;
    // It looks for rocBLAS's kernels itself, before HIP is asked.
    gaps = policy::GapsOn(*SeenAs(device, gpu::kOverride), judged, tables);
    std::erase_if(gaps,
                  [](const Gap& gap) { return gap.library != "rocblas"; });
    return gaps;
  }

  bool WorksNow(const BackEnd& back_end) const {
    return back_end.unmet.empty() &&
           absl::c_all_of(visible_, [&](const v1::Device& device) {
             return FatalGaps(back_end, device).empty();
           });
  }

  // The lasting way, and the one for the caller's shell.
  std::string FixWith(const Variables& changes) const {
    std::string command = ShellCommandFor(changes);
    if (program_.place.is_rocm) return command;
    return absl::StrCat(
        FixCommand(program_.place),
        from_shell_ ? "  # or, for this shell alone: " : "  # as if by: ",
        command);
  }

  std::string FixWithPack() const {
    if (!program_.place.is_rocm || IsNative("windows")) {
      return FixCommand(program_.place) + " --from PACK";
    }
    return program_.packaged.empty()
               ? "gfxdepot sync --from PACK --into " +
                     ShellWord(program_.best().folder.string())
               : "gfxdepot sync --from PACK && gfxdepot exec -- PROGRAM";
  }

  // The verdict's back end, without the paths that help it.
  const BackEnd& AsItIs() const {
    return program_
        .back_ends[std::min(verdict_.back_end, program_.back_ends.size() - 1)];
  }

  // Windows has no packages of ROCm's libraries.
  bool MayComeInAPack(const policy::UnmetNeed& need) const {
    const std::string& os = program_.best().os;
    return !IsNative(os) || (os == "windows" &&
                             IsRocmLibrary(artifact::LibraryNameOf(need.name)));
  }

  void CheckNeeds() {
    const std::vector<policy::UnmetNeed>& lasting = program_.best().unmet;
    std::vector<policy::UnmetNeed> needs = lasting;
    if (program_.paths.contains(kLibraryPath)) {
      std::ranges::copy(AsItIs().unmet, std::back_inserter(needs));
    }
    std::set<std::string> said;
    for (const policy::UnmetNeed& need : needs) {
      if (!said.insert(need.name).second) continue;
      const std::string start = absl::StrCat(need.needer, " needs ", need.name);
      if (std::ranges::count(lasting, need.name, &policy::UnmetNeed::name) ==
          0) {
        Add("MISSING_LIBRARY", start + ", which the loader does not find.",
            FixWith({{kLibraryPath, program_.paths.at(kLibraryPath)}}));
        continue;
      }
      Add("MISSING_LIBRARY",
          absl::StrCat(start,
                       need.fault.empty() ? ", which is not there" : ", and ",
                       need.fault, "."),
          MayComeInAPack(need) ? FixWithPack() : FindPackageCommand(need.name));
    }
  }

  void CheckPaths() {
    if (AsItIs().shares_rocm && !program_.best().shares_rocm &&
        AsItIs().unmet.empty()) {
      Add("STALE_PATH",
          absl::StrCat(kLibraryPath, " leads ", program_.place.path.string(),
                       " past its own libraries, to others that lack the GPU."),
          FixWith(program_.paths));
    }
    for (const auto& [name, value] : program_.paths) {
      if (!value.empty()) continue;
      Add("STALE_PATH",
          absl::StrCat(name, "=", ShellWord(variables_.at(name)), " keeps ",
                       program_.place.path.string(), " from its own kernels."),
          FixWith({{name, ""}}));
    }
  }

  bool HasLostKernels(const std::string& library) const {
    return absl::c_any_of(program_.best().gpu_files, [&](const GpuFile& file) {
      return file.name() == library && file.lost_kernels();
    });
  }

  void CheckKernels() {
    for (const GpuFile* file : LackingFiles(program_)) {
      if (!HasLostKernels(file->name())) continue;
      Add("MISSING_KERNELS",
          absl::StrCat(file->path.string(),
                       " has no folder of kernels: neither ", file->name(),
                       "/library, nor one that a TENSILE_LIBPATH variable "
                       "names. PACK is an archive of the library."),
          FixWithPack());
    }
  }

  // What keeps any variables from serving it. Nothing, if they do, or if they
  // serve a card in the place of an integrated GPU.
  std::vector<Gap> LastingGaps(const v1::Device& device) const {
    const size_t index = std::ranges::find(host_.usable_devices, device.node(),
                                           &v1::Device::node) -
                         host_.usable_devices.begin();
    if (!verdict_.devices[index].code_target().empty() ||
        (device.integrated() && verdict_.cards > 0)) {
      return {};
    }
    return verdict_.gaps[index];
  }

  Variables Steering() const {
    Variables changes(verdict_.environment.begin(), verdict_.environment.end());
    for (const v1::Device& device : host_.usable_devices) {
      const std::string name = OverrideFor(device, variables_);
      if (!name.empty()) changes.emplace(name, "");
    }
    return WithinVisibleDevices(changes, variables_);
  }

  void CheckCode(const v1::Device& device) {
    const std::vector<Gap> lasting = LastingGaps(device);
    std::vector<Gap> gaps = FatalGaps(program_.best(), device);
    std::erase_if(gaps,
                  [&](const Gap& gap) { return HasLostKernels(gap.library); });
    if (gaps.empty()) return;
    std::vector<std::string> paths;
    paths.reserve(gaps.size());
    for (const Gap& gap : gaps) paths.push_back(gap.path);
    const std::string by = OverrideFor(device, variables_);
    const gpu::Processor seen = SeenAs(device, by)->processor();
    std::string message = absl::StrCat(
        Listed(paths), paths.size() == 1 ? " has" : " have", " no code for ",
        seen.name() == device.processor()
            ? NameOf(device)
            : absl::StrCat(seen.name(), ", which ", by, " makes of ",
                           NameOf(device)),
        ".");
    if (lasting.empty()) {
      if (Judged(program_.best()).reads_only_plain_override && !by.empty() &&
          by != gpu::kOverride) {
        message += " The program reads no override that has a node's number.";
      }
      return Add("UNCOVERED_ARCH", message, FixWith(Steering()));
    }
    absl::StrAppend(&message, " As for ", lasting[0].library, ", ",
                    lasting[0].reason, ".");
    if (std::ranges::all_of(lasting, IsRocmLibrary, &Gap::library)) {
      absl::StrAppend(&message, " PACK is an archive with ", device.processor(),
                      " code for ROCm ", program_.best().hip_major, ".");
      return Add("UNCOVERED_ARCH", message, FixWithPack());
    }
    Add("UNCOVERED_ARCH",
        absl::StrCat(
            message,
            " No library helps with that: it takes a build of the program for ",
            device.processor(), "."),
        FixCommand(program_.place) + "  # says where to get such a build");
  }

  const HostFacts& host_;
  const Patient& program_;
  const policy::ProgramVerdict& verdict_;
  const std::vector<v1::Device> visible_;
  const Variables variables_;
  const bool from_shell_;
  std::vector<v1::Finding> findings_;
};

}  // namespace

std::vector<v1::Finding> ProgramFindings(const Symptoms& symptoms,
                                         const Patient& program) {
  if (!program.back_ends.empty()) return ProgramDoctor(symptoms, program).Run();
  return {MakeFinding(
      "NO_GPU_CODE",
      absl::StrCat(
          program.place.path.string(),
          " shows no code for any AMD GPU. It is a build for the CPU or "
          "for another maker's GPUs, or it starts another program."),
      "# install its build for ROCm, or name the program that it starts")};
}

std::vector<std::string> SourcesFor(const Patient& program) {
  std::vector<std::string> sources;
  if (program.back_ends.empty()) return sources;
  const policy::ProgramVerdict& verdict = program.verdict;
  for (size_t i = 0; i < verdict.devices.size(); ++i) {
    const auto processor =
        gpu::Processor::Parse(verdict.devices[i].processor());
    std::vector<Gap> gaps = verdict.gaps[i];
    std::erase_if(gaps, std::not_fn(&Gap::fatal));
    if (!processor.ok() || gaps.empty()) continue;
    // A build of the engine brings its libraries, and a pack of one the others.
    const Gap first = std::ranges::min(gaps, {}, [](const Gap& gap) {
      return std::pair(IsRocmLibrary(gap.library), gap.library != "rocblas");
    });
    for (const std::string& source :
         gpu::WhereToGet({*processor, program.best().os,
                          program.best().hip_version, first.library})) {
      if (!absl::c_linear_search(sources, source)) sources.push_back(source);
    }
  }
  return sources;
}

}  // namespace gfxdepot::agent
