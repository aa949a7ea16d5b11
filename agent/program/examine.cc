#include <algorithm>
#include <set>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "agent/host/platform.h"
#include "agent/host/runtimes.h"
#include "agent/program/dll_search.h"
#include "agent/program/gpu_file.h"
#include "agent/program/hip_version.h"
#include "agent/program/inventory.h"
#include "agent/program/outline.h"
#include "agent/program/program.h"
#include "artifact/formats/names.h"
#include "base/status.h"
#include "base/text.h"
#include "gpu/programs.h"

namespace gfxdepot::agent {
namespace {

using policy::UnmetNeed;

bool IsLanguageRuntime(const std::string& name) {
  return IsCLibrary(name) || name.starts_with("libstdc++") ||
         name.starts_with("libgcc_s") || name.starts_with("libgomp");
}

// By the name of its command, or of a folder that holds the back end.
const gpu::KnownProgram* KnownAs(const ProgramPlace& place,
                                 const Path& folder) {
  for (const gpu::KnownProgram& known : gpu::KnownPrograms()) {
    for (const std::string& end : known.tops) {
      if (absl::StrContains((folder / "").string(),
                            absl::StrCat("/", end, "/"))) {
        return &known;
      }
    }
    for (const Path name : known.commands) {
      for (const Path& path :
           {place.binary, place.top, folder, folder.parent_path()}) {
        if (path.filename() == name) return &known;
      }
    }
  }
  return nullptr;
}

bool HasStartScript(const Path& top) {
  return !PathsLike(top, "*.sh").empty() ||
         !PathsLike(top, "bin/*.sh").empty() || Exists(top / "AppRun");
}

// Follows one outline.
class Examiner {
 public:
  // `home` is the folder of all that is the program's own.
  Examiner(const Outline& outline, Path home, const Variables& variables,
           Binaries& binaries, artifact::InstalledCodeReader& reader)
      : outline_(outline),
        home_(std::move(home)),
        variables_(variables),
        binaries_(binaries),
        reader_(reader),
        linker_(binaries, variables, outline.search),
        back_end_{.folder = outline.folder,
                  .copy = outline.copy,
                  .site_packages = outline.site_packages,
                  .own_folders = outline.search.first,
                  .notes = outline.notes} {}

  BackEnd Run() && {
    for (const Path& root : outline_.roots) linker_.Load(root);
    back_end_.unmet = linker_.unmet();
    for (const Path& extra : outline_.extras) LoadExtra(extra);
    back_end_.loaded = linker_.names();
    for (const Linker::Loaded& file : linker_.files()) Read(file);
    if (back_end_.gpu_files.empty() && back_end_.unmet.empty() &&
        outline_.damaged.empty()) {
      return {};
    }
    AddNeedsOfCommands();
    if (!IsNative(back_end_.os)) {
      KeepNeedsOfRocm();
    } else if (back_end_.os == "windows") {
      KeepNeedsThatWindowsLacks();
    }
    for (const Path& file : outline_.damaged) {
      if (!HasLoaded(artifact::LibraryNameOf(file.string()))) {
        AddDamage(file, binaries_.At(file).status());
      }
    }
    for (const UnmetNeed& need : outline_.unmet) AddUnmet(need);
    SettleCopy();
    back_end_.hip_version = HipVersionOf(back_end_);
    if (!back_end_.hip.empty() &&
        absl::c_any_of(back_end_.gpu_files, [](const GpuFile& file) {
          return file.code.library.in_kpack();
        })) {
      back_end_.reads_kpack = ReadsKpack(back_end_.hip);
    }
    for (std::string& note : back_end_.notes) note = ValidUtf8(note);
    return std::move(back_end_);
  }

 private:
  void AddUnmet(const UnmetNeed& need) {
    if (std::ranges::count(back_end_.unmet, need.name, &UnmetNeed::name) == 0) {
      back_end_.unmet.push_back(need);
    }
  }

  bool HasLoaded(const std::string& library) const {
    return absl::c_any_of(linker_.files(), [&](const Linker::Loaded& file) {
      return file.binary->name == library;
    });
  }

  // The program starts without a module of Python's, or a library that it does
  // not link and can do without. So their needs are not its own.
  void LoadExtra(const Path& file) {
    const std::string& name = binaries_.At(file)->name;
    const bool of_rocm = IsRocmLibrary(name);
    if (of_rocm && HasLoaded(name)) return;
    const size_t known = linker_.unmet().size();
    linker_.Load(file);
    const bool gates = of_rocm && !gpu::MayBeOptional(name);
    for (size_t i = known; i < linker_.unmet().size(); ++i) {
      const UnmetNeed& need = linker_.unmet()[i];
      if (gates) {
        AddUnmet(need);
      } else if (!absl::EndsWithIgnoreCase(need.name, ".dll")) {
        back_end_.notes.push_back(absl::StrCat(
            file.string(), " would not load, for want of ", need.name, "."));
      }
    }
    if (!of_rocm) modules_.insert(file);
  }

  void Read(const Linker::Loaded& file) {
    const artifact::InstalledBinary& binary = *file.binary;
    if (back_end_.os.empty()) {
      back_end_.os = binary.layout.binary.os();
      back_end_.cpu = binary.layout.binary.cpu();
    }
    if (back_end_.hip_major == 0) back_end_.hip_major = binary.hip_major;
    if (binary.name.starts_with(kHipLibrary)) {
      if (back_end_.hip.empty()) back_end_.hip = file.path;
      return;
    }
    // This machine's variables are not those of a program for another system.
    auto read =
        ReadGpuFile(file.path, binary,
                    IsNative(back_end_.os) ? variables_ : Variables(), reader_);
    if (!read.ok()) return AddDamage(file.path, read.status());
    if (!read->has_value()) return;
    GpuFile& added = back_end_.gpu_files.emplace_back(**std::move(read));
    added.expendable = IsBroughtByHipblas(binary.name);
    added.loadable &= !modules_.contains(file.path);
    if (added.kernels && back_end_.path_trouble.empty()) {
      back_end_.path_trouble = TroubleWithPath(
          added.lost_kernels() ? file.path.parent_path() / added.name()
                               : added.kernels_folder,
          outline_.search.executable);
    }
    const std::string name = file.path.filename();
    if (added.code.specialised) {
      back_end_.notes.push_back(
          name + " has kernels for a few processors beside its general ones.");
    }
    if (added.name() == "hipblaslt" && added.kernels_folder.empty()) {
      back_end_.notes.push_back(
          name + " comes without kernels, so rocBLAS uses its own.");
    }
  }

  // hipBLAS links rocSOLVER, and that rocSPARSE, for calls that few programs
  // make. One that does make them links more than hipBLAS.
  bool IsBroughtByHipblas(const std::string& library) const {
    if (library != "rocsolver" && library != "rocsparse") return false;
    bool brought = false;
    for (const Linker::Loaded& file : linker_.files()) {
      if (std::ranges::count(file.binary->layout.binary.needed(), library,
                             artifact::LibraryNameOf) == 0) {
        continue;
      }
      const std::string& needer = file.binary->name;
      brought =
          needer == "hipblas" || (needer == "rocsolver" && needer != library &&
                                  IsBroughtByHipblas(needer));
      if (!brought) return false;
    }
    return brought && !outline_.roots.empty();
  }

  void AddDamage(const Path& file, const absl::Status& damage) {
    AddUnmet({ValidUtf8(file.filename().string()),
              ValidUtf8(outline_.folder.string()),
              ValidUtf8(absl::StrCat(file.string(),
                                     " is damaged: ", damage.message()))});
  }

  // The copy is where its ROCm really comes from, if that is its own.
  void SettleCopy() {
    const GpuFile* first = nullptr;
    for (const GpuFile& file : back_end_.gpu_files) {
      if (IsRocmLibrary(file.name()) &&
          (first == nullptr || file.name() == "rocblas")) {
        first = &file;
      }
    }
    if (first == nullptr || first->path.parent_path() == back_end_.copy) return;
    const Path folder = first->path.parent_path();
    back_end_.shares_rocm = !LiesIn(folder, home_);
    if (back_end_.os == "windows" && back_end_.shares_rocm &&
        !binaries_.system().contains(first->path.filename())) {
      back_end_.shares_rocm = false;
      back_end_.notes.push_back(
          absl::StrCat("It takes ", first->path.string(),
                       folder == outline_.search.executable.parent_path()
                           ? ": a DLL beside the program wins over any other."
                           : ", which other programs may share."));
    }
    back_end_.copy = back_end_.shares_rocm ? Path() : folder;
  }

  // A command uses the back end if it loads its GPU code, or a library of the
  // program's that an engine links.
  void AddNeedsOfCommands() {
    std::set<std::string> marks;
    for (const GpuFile& file : back_end_.gpu_files) marks.insert(file.name());
    for (const Path& root : outline_.roots) {
      for (const auto& name : binaries_.At(root)->layout.binary.needed()) {
        if (!IsLanguageRuntime(name) && back_end_.loaded.contains(name) &&
            LiesIn(back_end_.loaded.at(name), outline_.search.top)) {
          marks.insert(artifact::LibraryNameOf(name));
        }
      }
    }
    for (const Path& command : outline_.commands) {
      Linker linker(binaries_, variables_, outline_.search);
      linker.Load(command);
      if (absl::c_none_of(linker.files(),
                          [&](const Linker::Loaded& file) {
                            return marks.contains(file.binary->name);
                          }) &&
          std::ranges::none_of(linker.unmet(), IsNamedForRocm,
                               &UnmetNeed::name)) {
        continue;
      }
      // With nothing to set its library path, it has only what its files say.
      Linker alone(binaries_, variables_, {});
      alone.Load(command);
      const bool is_helped = outline_.search.leads ||
                             back_end_.os == "windows" ||
                             HasStartScript(outline_.search.top);
      for (const UnmetNeed& need : (is_helped ? linker : alone).unmet()) {
        AddUnmet(need);
      }
    }
  }

  // Others may be loaded late or never, or stand for a part of Windows.
  void KeepNeedsThatWindowsLacks() {
    const bool in_python = !back_end_.site_packages.empty();
    std::erase_if(back_end_.unmet, [&](const UnmetNeed& need) {
      const std::string name = artifact::LibraryNameOf(need.name);
      // Python has that one of Visual C++'s beside itself.
      return need.fault.empty() && !IsRocmLibrary(name) &&
             !name.starts_with(kHipLibrary) && !name.starts_with("msvcp") &&
             (in_python || !name.starts_with("vcruntime"));
    });
  }

  // The rest come with its system, its driver or an SDK, which are not here.
  void KeepNeedsOfRocm() {
    const bool has_rocm = absl::c_any_of(
        back_end_.gpu_files,
        [](const GpuFile& file) { return IsRocmLibrary(file.name()); });
    std::erase_if(back_end_.unmet, [&](const UnmetNeed& need) {
      if (!need.fault.empty()) return false;
      if (!IsRocmLibrary(artifact::LibraryNameOf(need.name))) return true;
      if (has_rocm) return false;
      back_end_.notes.push_back(absl::StrCat(
          need.name, " is not in its folder, and must come from ",
          back_end_.os == "windows" ? "a HIP SDK." : "its system's ROCm."));
      return true;
    });
    back_end_.notes.push_back(absl::StrCat(
        "It is for ", SystemTitle(back_end_.os), ", whose driver, ",
        back_end_.os == "windows" ? "DLLs" : "libraries",
        " and variables were not checked."));
  }

  const Outline& outline_;
  const Path home_;
  const Variables& variables_;
  Binaries& binaries_;
  artifact::InstalledCodeReader& reader_;
  Linker linker_;
  std::set<Path> modules_;
  BackEnd back_end_;
};

// Where a part of a program was named, the back ends that have no part there
// are not meant.
void KeepThoseAt(const Path& path, std::vector<BackEnd>& back_ends) {
  const auto is_elsewhere = [&](const BackEnd& back_end) {
    return !LiesIn(back_end.folder, path) && !LiesIn(back_end.copy, path);
  };
  if (!absl::c_all_of(back_ends, is_elsewhere)) {
    std::erase_if(back_ends, is_elsewhere);
  }
}

// A command that links an engine has no other for an alternative.
void KeepLinked(const Variables& variables, Binaries& binaries,
                std::vector<Outline>& outlines) {
  const auto is_unlinked = [&](const Outline& outline) {
    return absl::c_none_of(outline.commands, [&](const Path& command) {
      Linker linker(binaries, variables, {});
      linker.Load(command);
      return !outline.roots.empty() &&
             absl::c_any_of(linker.files(), [&](const Linker::Loaded& file) {
               return file.path != command &&
                      LiesIn(file.path, outline.roots[0]);
             });
    });
  };
  if (outlines.size() > 1 && !absl::c_all_of(outlines, is_unlinked)) {
    std::erase_if(outlines, is_unlinked);
  }
}

}  // namespace

absl::StatusOr<std::vector<BackEnd>> ExamineProgram(const ProgramPlace& place,
                                                    const Variables& variables,
                                                    bool count_kernels) {
  Binaries binaries;
  std::vector<Outline> outlines;
  if (!place.top.empty()) {
    RETURN_IF_ERROR(ListFolder(place.top).status());
    outlines = OutlineFolder(place, binaries);
    KeepLinked(variables, binaries, outlines);
  } else if (const auto& command = binaries.At(place.binary); command.ok()) {
    outlines = {OutlineCommand(place.binary, variables, binaries)};
  } else if (!absl::IsNotFound(command.status())) {
    return Annotate(command.status(), place.binary.string());
  }
  artifact::InstalledCodeReader reader(
      count_kernels ? artifact::Depth::kFull : artifact::Depth::kHeaders);
  ProgramPlace around = place;
  if (place.top.empty()) around.top = FolderAround(place.binary);
  std::vector<BackEnd> back_ends;
  for (Outline& outline : outlines) {
    const gpu::KnownProgram* known = KnownAs(place, outline.folder);
    outline.search.leads = known != nullptr && !known->beside.empty();
    AddWindowsSearch(around.top, known, variables, outline);
    BackEnd back_end =
        Examiner(outline, around.top, variables, binaries, reader).Run();
    back_end.known = known;
    if (!back_end.folder.empty()) back_ends.push_back(std::move(back_end));
  }
  if (around.top != place.top && absl::c_none_of(back_ends, HasEngine) &&
      (back_ends.empty() || back_ends[0].unmet.empty())) {
    // It may open its engine by a path that only it knows.
    ASSIGN_OR_RETURN(auto wider,
                     ExamineProgram(around, variables, count_kernels));
    if (back_ends.empty() || absl::c_any_of(wider, HasEngine)) return wider;
  }
  if (back_ends.empty() && place.top.filename() == Path("bin")) {
    // Its commands have their libraries beside that folder.
    around.top = FolderAround(place.top / "command");
    if (!around.top.empty()) {
      return ExamineProgram(around, variables, count_kernels);
    }
  }
  KeepThoseAt(place.path, back_ends);
  return back_ends;
}

}  // namespace gfxdepot::agent
