#include "agent/program/parcel.h"

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "agent/host/loader.h"
#include "agent/program/gpu_file.h"
#include "agent/program/outline.h"
#include "artifact/formats/names.h"
#include "artifact/library_unit.h"
#include "base/status.h"

namespace gfxdepot::agent {
namespace {

absl::Status Mismatch(absl::string_view why) {
  return absl::FailedPreconditionError(why);
}

// A soname that has no version, as in a wheel, says nothing about the ABI.
absl::Status CheckSoname(const std::string& file, const std::string& soname) {
  if (!absl::StrContains(file, ".so.") || !absl::StrContains(soname, ".so.") ||
      absl::StartsWith(file + ".", soname + ".")) {
    return absl::OkStatus();
  }
  return Mismatch(
      absl::StrCat("it has ", file, ", but the program links ", soname));
}

absl::Status CheckSystem(const v1::ArtifactSummary& artifact,
                         const BackEnd& program) {
  if (!artifact.os().empty() && artifact.os() != program.os) {
    return Mismatch(absl::StrCat("it is for ", artifact.os(),
                                 ", but the program is for ", program.os));
  }
  const uint32_t needed = artifact.needs().hip_major();
  if (needed != 0 && program.hip_major != 0 && needed != program.hip_major) {
    return Mismatch(absl::StrCat("it is for ROCm ", needed,
                                 ", but the program has ROCm ",
                                 program.hip_major));
  }
  if (artifact.os().empty() && artifact.needs().rocm_version().empty()) {
    return Mismatch(absl::StrCat(
        "it holds kernels alone, whose bytes do not say which ROCm release "
        "they were built for. Say that with --rocm VERSION",
        program.hip_version.empty() ? "" : "; the program has HIP ",
        program.hip_version));
  }
  return absl::OkStatus();
}

class Packer {
 public:
  Packer(const v1::ArtifactSummary& artifact,
         const artifact::Manifest* manifest, const ProgramFolder& program,
         const Wishes& wishes)
      : artifact_(artifact),
        manifest_(manifest),
        program_(program),
        own_(program.main()),
        wishes_(wishes),
        parcel_{artifact} {
    parcel_.artifact.clear_libraries();
    parcel_.artifact.mutable_needs()->clear_bundled_hip_path();
  }

  absl::StatusOr<Parcel> Run() && {
    for (const v1::Library& library : artifact_.libraries()) {
      if (IsWanted(library)) RETURN_IF_ERROR(Take(library.name(), ""));
    }
    for (const BackEnd& back_end : program_.back_ends) {
      for (const policy::UnmetNeed& need : back_end.unmet) {
        if (!MayAdd(need.name)) continue;
        RETURN_IF_ERROR(Take(artifact::LibraryNameOf(need.name), need.name));
      }
    }
    for (const std::string& name : wishes_.placed) {
      RETURN_IF_ERROR(Take(name, ""));
    }
    if (parcel_.artifact.libraries().empty()) {
      return absl::NotFoundError(absl::StrCat(
          own_.folder.string(),
          " has no library that it would replace, and needs none of its own"));
    }
    RETURN_IF_ERROR(CheckSystem(artifact_, own_));
    RETURN_IF_ERROR(TakeArchives());
    // A tree is named for these, whatever brought each of them in.
    std::ranges::sort(parcel_.units);
    std::ranges::sort(*parcel_.artifact.mutable_libraries(), {},
                      &v1::Library::name);
    return std::move(parcel_);
  }

 private:
  bool IsWanted(const v1::Library& library) const {
    const std::string& name = library.name();
    if (program_.libraries.contains(name)) return true;
    if (library.binary_path().empty()) return false;
    // An engine goes with the rest of its program, and is never swapped.
    return FileNamed(name) == nullptr &&
           (wishes_.named.contains(name) ||
            (wishes_.takes_sole_library && artifact_.libraries_size() == 1));
  }

  const GpuFile* FileNamed(const std::string& name) const {
    const auto file = std::ranges::find(own_.gpu_files, name, &GpuFile::name);
    return file == own_.gpu_files.end() || IsRocmLibrary(name) ? nullptr
                                                               : &*file;
  }

  // A program's runtimes, the C library's and HIP's, stay its own affair.
  static bool MayAdd(const std::string& file) {
    return artifact::IsSharedLibraryName(file) && !IsCLibrary(file) &&
           !artifact::LibraryNameOf(file).starts_with(kHipLibrary);
  }

  const v1::FileEntry* BinaryOf(const std::string& name) const {
    return manifest_ != nullptr ? artifact::BinaryOfUnit(*manifest_, name)
                                : nullptr;
  }

  // If the build has it. `asked` is the file name by which it is needed.
  absl::Status Take(const std::string& name, const std::string& asked) {
    const auto& all = artifact_.libraries();
    const auto found = std::ranges::find(all, name, &v1::Library::name);
    const v1::FileEntry* binary = BinaryOf(name);
    if ((found == all.end() && binary == nullptr) ||
        !taken_.insert(name).second) {
      return absl::OkStatus();
    }
    const std::string file =
        Path(found != all.end() ? found->binary_path() : binary->path())
            .filename();
    const auto own = program_.libraries.find(name);
    RETURN_IF_ERROR(CheckSoname(
        file, own != program_.libraries.end() ? own->second : asked));
    if (!file.empty()) parcel_.supplies.insert(name);
    if (found != all.end()) RETURN_IF_ERROR(AddLibrary(*found, file));
    if (found == all.end() || !file.empty() || !found->kernels_path().empty()) {
      parcel_.units.push_back(name);
    }
    if (binary == nullptr) return absl::OkStatus();
    for (const std::string& need : binary->facts().binary().needed()) {
      if (!MayAdd(need) || Finds(need)) continue;
      const std::string other = artifact::LibraryNameOf(need);
      RETURN_IF_ERROR(Take(other, need));
      if (!parcel_.supplies.contains(other)) {
        parcel_.unmet.push_back({need, file});
      }
    }
    return absl::OkStatus();
  }

  absl::Status AddLibrary(v1::Library library, const std::string& file) {
    const std::string name = library.name();
    if (!library.kernels_path().empty()) {
      RETURN_IF_ERROR(CheckKernelsWouldBeFound(name));
      if (HasMergedIndex(library)) parcel_.merged.insert(name);
      library.set_kernels_path(name + "/library");
    }
    library.set_binary_path(file);
    *parcel_.artifact.add_libraries() = std::move(library);
    return absl::OkStatus();
  }

  // A library looks in other folders before it does in NAME/library.
  absl::Status CheckKernelsWouldBeFound(const std::string& name) const {
    const auto own = std::ranges::find(own_.gpu_files, name, &GpuFile::name);
    if (program_.path.empty() || own == own_.gpu_files.end() ||
        own->kernels_folder.empty() || !LiesIn(own->path, program_.path) ||
        LiesIn(own->kernels_folder, program_.path / name)) {
      return absl::OkStatus();
    }
    return Mismatch(absl::StrCat(
        "the program's ", name, " would still take its kernels from ",
        own->kernels_folder.string(), ". Move that folder to ",
        (program_.path / name / "library").string()));
  }

  bool HasMergedIndex(const v1::Library& library) const {
    return manifest_ != nullptr &&
           absl::c_any_of(manifest_->data().files(), [&](const auto& file) {
             return artifact::FolderOf(file.path()) ==
                        artifact::KernelsFolder(library) &&
                    artifact::StemOf(file.path()) == "tensilelibrary";
           });
  }

  // Whether the program would get the library from anywhere else.
  bool Finds(const std::string& need) {
    const std::string name = artifact::LibraryNameOf(need);
    if (own_.os == "windows") {
      return !IsRocmLibrary(name) || program_.libraries.contains(name) ||
             own_.loaded.contains(need);
    }
    if (own_.loaded.contains(need)) return true;
    std::vector<Path> folders = own_.own_folders;
    folders.push_back(own_.folder);
    if (!own_.hip.empty()) {
      std::ranges::move(CompanionFolders(own_.hip.parent_path()),
                        std::back_inserter(folders));
    }
    return absl::c_any_of(folders,
                          [&](const Path& folder) {
                            return !FileForNeed(folder, need).empty();
                          }) ||
           LoaderLibraries(program_.variables).contains(need);
  }

  // The archives go where TheRock's libraries look, in place of any that have
  // their names.
  absl::Status TakeArchives() {
    if (std::ranges::none_of(parcel_.artifact.libraries(),
                             &v1::Library::in_kpack)) {
      return absl::OkStatus();
    }
    parcel_.units.emplace_back(artifact::kKpackUnit);
    for (const v1::Library& library : parcel_.artifact.libraries()) {
      if (!library.in_kpack()) continue;
      const auto own =
          std::ranges::find(own_.gpu_files, library.name(), &GpuFile::name);
      if (library.binary_path().empty() &&
          (own == own_.gpu_files.end() || !own->code.library.in_kpack())) {
        return Mismatch(absl::StrCat("it has kpack archives for ",
                                     library.name(),
                                     ", and the program's looks for none"));
      }
    }
    if (manifest_ == nullptr || program_.path.empty()) return absl::OkStatus();
    for (const v1::FileEntry& file : manifest_->data().files()) {
      if (artifact::IsKpackArchive(file)) RETURN_IF_ERROR(CheckArchive(file));
    }
    return absl::OkStatus();
  }

  absl::Status CheckArchive(const v1::FileEntry& archive) const {
    const Path path = archive.path();
    for (const v1::Library& library : parcel_.artifact.libraries()) {
      const v1::FileEntry* binary = BinaryOf(library.name());
      if (library.in_kpack() && binary != nullptr &&
          Path(binary->path()).parent_path().parent_path() /
                  artifact::kKpackFolder !=
              path.parent_path()) {
        return Mismatch(absl::StrCat(
            "its kpack archives are not in ../", artifact::kKpackFolder,
            " from ", library.name(), "; install the whole artifact"));
      }
    }
    for (const GpuFile& own : own_.gpu_files) {
      if (taken_.contains(own.name()) ||
          std::ranges::count(own.archives, path.filename(), &Path::filename) ==
              0) {
        continue;
      }
      return Mismatch(absl::StrCat("its ", path.filename().string(),
                                   " would replace the one with the code of ",
                                   own.path.filename().string()));
    }
    return absl::OkStatus();
  }

  const v1::ArtifactSummary& artifact_;
  const artifact::Manifest* const manifest_;
  const ProgramFolder& program_;
  const BackEnd& own_;
  const Wishes& wishes_;
  Parcel parcel_;
  std::set<std::string> taken_;
};

}  // namespace

absl::StatusOr<Parcel> PackParcel(const v1::ArtifactSummary& artifact,
                                  const artifact::Manifest* manifest,
                                  const ProgramFolder& program,
                                  const Wishes& wishes) {
  return Packer(artifact, manifest, program, wishes).Run();
}

}  // namespace gfxdepot::agent
