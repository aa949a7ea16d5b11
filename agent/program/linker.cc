#include "agent/program/linker.h"

#include <algorithm>
#include <iterator>
#include <tuple>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "agent/host/library_file.h"
#include "agent/host/platform.h"
#include "artifact/formats/names.h"
#include "base/text.h"
#include "gpu/tables.h"

namespace gfxdepot::agent {

const absl::StatusOr<artifact::InstalledBinary>& Binaries::At(
    const Path& file) {
  const auto [entry, is_new] = read_.try_emplace(file);
  if (is_new) entry->second = artifact::ReadInstalledBinary(file);
  return entry->second;
}

Linker::Linker(Binaries& binaries, const Variables& variables, OwnSearch own)
    : binaries_(&binaries), own_(std::move(own)) {
  if (!variables.contains(kLibraryPath)) return;
  for (const absl::string_view folder :
       absl::StrSplit(variables.at(kLibraryPath),
                      absl::ByAnyChar(absl::StrCat(kPathSeparator, ";")),
                      absl::SkipEmpty())) {
    library_path_.push_back(AbsoluteOrSame(folder));
  }
}

void Linker::Load(const Path& file) {
  size_t next = files_.size();
  // A library that is opened later has the command's run path too.
  Add(file, next > 0 && !files_[0].binary->layout.binary.shared()
                ? files_[0].inherited
                : std::vector<Path>());
  // Breadth first, which decides whose run path finds a library.
  for (; next < files_.size(); ++next) {
    const Loaded& needer = files_[next];
    for (const std::string& name : needer.binary->layout.binary.needed()) {
      if (!names_.contains(name)) Meet(needer, name);
    }
    CheckVersions(needer);
  }
}

void Linker::Add(const Path& file, const std::vector<Path>& inherited) {
  const auto& binary = binaries_->At(file);
  if (!binary.ok() || !real_files_.insert(RealOrSame(file)).second) {
    return;
  }
  Loaded loaded = {file, &*binary};
  if (binary->layout.runpath.empty()) {
    loaded.inherited = RunPath(file, binary->layout.rpath);
  }
  std::ranges::copy(inherited, std::back_inserter(loaded.inherited));
  files_.push_back(std::move(loaded));
  const std::string& soname = binary->layout.binary.soname();
  if (!soname.empty()) names_.emplace(soname, file);
}

void Linker::Meet(const Loaded& needer, const std::string& name) {
  // The command names its loader by a path of its own.
  if (name.starts_with("ld-linux")) return;
  std::string fault;
  for (const Path& file : Candidates(needer, name)) {
    if (IsWindowsOwn(file)) return;
    const auto& binary = binaries_->At(file);
    if (absl::IsDataLoss(binary.status())) {
      fault = absl::StrCat(file.string(),
                           " is damaged: ", binary.status().message());
      break;
    }
    if (!binary.ok() ||
        binary->layout.binary.cpu() != needer.binary->layout.binary.cpu()) {
      continue;
    }
    names_.emplace(name, file);
    Add(file, needer.inherited);
    return;
  }
  if (std::ranges::count(unmet_, ValidUtf8(name), &policy::UnmetNeed::name) ==
      0) {
    unmet_.push_back(
        {ValidUtf8(name), ValidUtf8(needer.path.string()), ValidUtf8(fault)});
  }
}

// Those are many, and may ask for parts that Windows does without.
bool Linker::IsWindowsOwn(const Path& file) const {
  const std::string name = file.filename();
  const auto found = binaries_->system().find(name);
  return IsNative("windows") && found != binaries_->system().end() &&
         found->second == file && !IsRuntimeFile(file) &&
         gpu::FindKnownLibrary(artifact::LibraryNameOf(name)) == nullptr;
}

std::vector<Path> Linker::Candidates(const Loaded& needer,
                                     const std::string& name) {
  const artifact::HostLayout& layout = needer.binary->layout;
  const bool windows = layout.binary.os() == "windows";
  if (absl::StrContains(name, '/')) return RunPath(needer.path, name);
  std::vector<Path> files;
  const auto add = [&](const std::vector<Path>& folders) {
    for (const Path& folder : folders) files.push_back(folder / name);
  };
  const auto add_own = [&](const std::vector<Path>& folders) {
    for (const Path& folder : folders) {
      files.push_back(FileIn(folder, name, windows));
    }
  };
  if (layout.runpath.empty()) add(needer.inherited);
  if (!own_.executable.empty()) add_own({own_.executable.parent_path()});
  if (own_.leads || windows) add_own(own_.first);
  const LibraryFiles& system = binaries_->system();
  if (!windows) {
    add(library_path_);
    add(RunPath(needer.path, layout.runpath));
    add_own(own_.first);
  }
  if (system.contains(name)) files.push_back(system.at(name));
  if (windows && IsNative("windows")) add(library_path_);
  std::erase_if(files, [](const Path& file) { return !Exists(file); });
  if (files.empty()) add_own(own_.last);
  std::erase_if(files,
                [](const Path& file) { return !ExamineTarget(file).ok(); });
  return files;
}

std::vector<Path> Linker::RunPath(const Path& file,
                                  const std::string& list) const {
  // A command's own folder is known with links resolved, and a library's not.
  const bool shared = binaries_->At(file)->layout.binary.shared();
  const std::string origin = (shared ? file : RealOrSame(file)).parent_path();
  std::vector<Path> folders;
  for (const absl::string_view entry :
       absl::StrSplit(list, ':', absl::SkipEmpty())) {
    folders.push_back(RunPathFolder(entry, origin));
    if (!own_.top.empty() && entry[0] == '/') {
      folders.push_back(own_.top / entry.substr(1));
    }
  }
  return folders;
}

// A wheel's files have no version in their names. It loads them so, and from
// then on their sonames find them.
Path Linker::FileIn(const Path& folder, const std::string& name, bool windows) {
  if (Exists(folder / name)) return folder / name;
  const size_t end = name.find(".so.");
  if (end != std::string::npos) {
    Path plain = folder / name.substr(0, end + 3);
    if (Exists(plain) && !ReadLink(plain).ok() && binaries_->At(plain).ok() &&
        binaries_->At(plain)->layout.binary.soname() == name) {
      return plain;
    }
  }
  if (!windows || IsNative("windows")) return folder / name;
  for (const std::string& other : NamesIn(folder)) {
    if (absl::EqualsIgnoreCase(other, name)) return folder / other;
  }
  return folder / name;
}

void Linker::CheckVersions(const Loaded& needer) {
  const v1::HostBinary& binary = needer.binary->layout.binary;
  for (const auto& [name, prefix, number] :
       {std::tuple("libc.so.6", "GLIBC_", binary.glibc()),
        std::tuple("libstdc++.so.6", "GLIBCXX_", binary.libstdcxx())}) {
    const std::string version = prefix + number;
    if (number.empty() || !names_.contains(name) ||
        !versions_checked_.insert(version).second) {
      continue;
    }
    const Path& file = names_.at(name);
    // Some versions of the C library brought new mathematics alone.
    if (HoldsText(file, version + '\0') ||
        HoldsText(file.parent_path() / "libm.so.6", version + '\0') ||
        std::ranges::count(unmet_, name, &policy::UnmetNeed::name) > 0) {
      continue;
    }
    unmet_.push_back(
        {name, ValidUtf8(needer.path.string()),
         ValidUtf8(absl::StrCat(file.string(), " is older than ", version))});
  }
}

}  // namespace gfxdepot::agent
