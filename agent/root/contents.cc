#include "agent/root/contents.h"

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/strip.h"
#include "agent/host/library_file.h"
#include "agent/host/loader.h"
#include "agent/host/platform.h"
#include "artifact/formats/names.h"
#include "artifact/linkage.h"
#include "os/lookup.h"
#include "re2/re2.h"

namespace gfxdepot::agent {
namespace {

using artifact::CutEntry;
using artifact::FolderOf;
using artifact::JoinPath;
using Folders = google::protobuf::RepeatedPtrField<std::string>;

void AddFolder(absl::string_view folder, Folders& folders) {
  if (FitsLibraryPath(folder) && !absl::c_linear_search(folders, folder)) {
    folders.Add(std::string(folder));
  }
}

bool Holds(const artifact::Cut& cut, const std::string& path) {
  return std::ranges::binary_search(cut.entries, path, {}, &CutEntry::path);
}

// A folder that a run path leads to stays off the library path, where it would
// reach a program's other libraries too.
void AddSuppliers(const artifact::Linkage& linkage, const v1::FileEntry& file,
                  const Path& tree, Folders& folders) {
  const std::vector<Path> own = RunPathOf(tree / file.path());
  for (const std::string& name : file.facts().binary().needed()) {
    const auto* supply = linkage.Find(name, file.path());
    if (supply != nullptr && !IsCLibrary(name) &&
        !absl::c_linear_search(own, AbsoluteOrSame(tree / supply->folder))) {
      AddFolder(supply->folder, folders);
    }
  }
}

void AddLibraries(const artifact::Manifest& manifest, const artifact::Cut& cut,
                  const Path& tree, v1::TreeContents& contents) {
  const artifact::Linkage linkage(manifest.data().files(), manifest.summary());
  size_t count = 0;
  for (const v1::FileEntry* file : linkage.essential()) {
    const bool is_root = count++ < linkage.root_count();
    if (!Holds(cut, file->path())) continue;
    if (is_root) {
      contents.add_essential_files(file->path());
      AddFolder(FolderOf(file->path()), *contents.mutable_library_folders());
    }
    AddSuppliers(linkage, *file, tree, *contents.mutable_library_folders());
  }
  for (const v1::FileEntry* file : linkage.optional()) {
    if (Holds(cut, file->path())) contents.add_optional_files(file->path());
  }
}

// The folder to which `path` is what `form` describes.
std::optional<std::string> PrefixOf(const std::string& path, const RE2& form) {
  std::string prefix;
  if (!RE2::FullMatch(path, form, &prefix)) return std::nullopt;
  return prefix;
}

// An SDK may carry another, such as its compiler's, which is its own affair.
bool IsPartOf(absl::string_view inner, const std::string& outer) {
  return absl::ConsumePrefix(&inner, JoinPath(outer, "")) &&
         RE2::PartialMatch(std::string(inner), "^(lib|llvm|share)");
}

void AddSdks(const artifact::Cut& cut, v1::TreeContents& contents) {
  const std::string prefix = "(?:(.*?)/)??";
  const std::string lib = "lib(?:64|/[^/]*-linux-[^/]*)?";
  const RE2 libraries(prefix + "(?:bin|" + lib + ")");
  const RE2 tools(prefix + "bin/[^/]*");
  const RE2 sdk(prefix + "(?:include|(?:share|" + lib + ")/cmake)");
  const RE2 hip(prefix + R"((?:bin/hip(?:cc|config)(?:\.\w+)?|include/hip|)" +
                lib + "/cmake/hip)");
  std::set<std::string> homes, with_tools, with_sdk, with_hip;
  const auto note = [](const std::string& path, const RE2& form, auto& set) {
    if (auto found = PrefixOf(path, form)) set.insert(*found);
  };
  for (const std::string& folder : contents.library_folders()) {
    note(folder, libraries, homes);
  }
  for (const CutEntry& entry : cut.entries) {
    note(entry.path, sdk, with_sdk);
    note(entry.path, hip, with_hip);
    if (entry.kind != CutEntry::Kind::kFolder) {
      note(entry.path, tools, with_tools);
    }
  }
  homes.insert(with_hip.begin(), with_hip.end());
  for (const std::string& home : homes) {
    const bool is_hips = with_hip.contains(home);
    if (!FitsLibraryPath(home) ||
        absl::c_any_of(contents.sdk_folders(), [&](const std::string& outer) {
          return IsPartOf(home, outer);
        })) {
      continue;
    }
    if (is_hips || with_sdk.contains(home)) contents.add_sdk_folders(home);
    if (with_tools.contains(home)) {
      contents.add_tool_folders(JoinPath(home, "bin"));
    }
    if (is_hips && !contents.has_hip_sdk_folder()) {
      contents.set_hip_sdk_folder(home);
    }
  }
}

}  // namespace

v1::TreeContents ContentsOf(const artifact::Manifest& manifest,
                            const artifact::Cut& cut, const Path& folder) {
  v1::TreeContents contents;
  AddLibraries(manifest, cut, folder, contents);
  AddSdks(cut, contents);
  return contents;
}

}  // namespace gfxdepot::agent
