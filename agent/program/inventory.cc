#include "agent/program/inventory.h"

#include <re2/re2.h>

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "agent/program/place.h"
#include "artifact/formats/names.h"
#include "gpu/tables.h"

namespace gfxdepot::agent {
namespace {

// From an application's folder to the libraries of a wheel in its environment.
constexpr int kDeepest = 10;

// "backup", "libggml-hip.so.bak", "ggml-hip_old.dll", and "oldrocblas.dll", as
// the guides to community packs have people call it.
bool IsSpare(const std::string& name) {
  static const RE2& marked = *new RE2(
      R"((?i)(~|(^|[ ._-])(bak|backups?|old|orig|original|disabled))(\.dll|\.so)?$)");
  const std::string library = artifact::LibraryNameOf(name);
  return RE2::PartialMatch(name, marked) ||
         (absl::EndsWithIgnoreCase(name, ".dll") &&
          gpu::FindKnownLibrary(library) == nullptr &&
          (absl::StrContains(library, "rocblas") ||
           absl::StrContains(library, "hipblaslt")));
}

}  // namespace

bool IsNamedForRocm(const std::string& file) {
  static const RE2& form = *new RE2(
      R"((?i)(^|^lib|[_-])(hip|roc(m|blas|solver|sparse|rand|fft|tx))[\w-]*\.(dll|so(\.\d+)*)$)");
  return RE2::PartialMatch(file, form);
}

void Inventory::AddFile(const Path& file) {
  const absl::StatusOr<FileInfo> info = ExamineTarget(file);
  if (!info.ok() || info->type != FileType::kRegular) return;
  const auto& binary = binaries_.At(file);
  const bool is_damaged = absl::IsDataLoss(binary.status());
  if ((!binary.ok() && !is_damaged) || IsSpare(file.filename())) return;
  if (binary.ok()) {
    folders_[file.parent_path()].push_back({file, &*binary, info->size});
  } else if (IsNamedForRocm(file.filename()) && !ReadLink(file).ok()) {
    damaged_.push_back(file);
  }
}

void Inventory::AddFolder(const Path& folder) {
  for (const std::string& name : NamesIn(folder)) AddFile(folder / name);
}

void Inventory::AddTree(const Path& top) {
  trees_.insert(RealOrSame(top));
  WalkFolder(top, [&](const std::string& inner, const FileInfo& info) {
    const Path path = top / inner;
    const std::string name = path.filename();
    if (name.starts_with(".gfxdepot") || name == ".git" ||
        name == "__pycache__" ||
        (info.type == FileType::kFolder && IsSpare(name))) {
      return false;
    }
    if (info.type == FileType::kLink && IsFolder(path)) {
      AddOuter(path, top);
    } else if (name.ends_with(".pth") &&
               path.parent_path().string().ends_with("-packages")) {
      const std::string text = ReadSavedText(path, 1 << 16).value_or("");
      for (const Path line : absl::StrSplit(text, '\n')) {
        if (line.is_absolute() && IsFolder(line)) AddOuter(line, top);
      }
    } else if (info.type != FileType::kFolder) {
      AddFile(path);
    }
    return std::ranges::count(inner, '/') < kDeepest;
  });
}

void Inventory::AddOuter(const Path& folder, const Path& top) {
  if (LiesIn(top, folder) || absl::c_any_of(trees_, [&](const Path& tree) {
        return LiesIn(folder, tree);
      })) {
    return;
  }
  // Of a whole ROCm, only the libraries are the program's.
  if (PlaceAt(folder).value_or(ProgramPlace()).is_rocm) {
    AddFolder(IsFolder(folder / "lib") ? folder / "lib" : folder);
  } else {
    AddTree(folder);
  }
}

}  // namespace gfxdepot::agent
