#include "artifact/linkage.h"

#include <re2/re2.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "artifact/formats/names.h"
#include "gpu/tables.h"

namespace gfxdepot::artifact {
namespace {

using Entry = const v1::FileEntry*;
using Entries = std::vector<Entry>;

// It takes its symbols from an interpreter, or must be the first to load.
bool NeedsItsOwnProgram(Entry file) {
  static const RE2& form = *new RE2(
      R"((?i)\.(cpython-[^/]*|abi3)\.so$|\.pyd$|(^|/)(asan/|lib(clang_rt\.|(a|hwa|l|t|ub)san\.)))");
  return RE2::PartialMatch(file->path(), form);
}

// Also the back ends of profilers and debuggers, which no program needs to run.
bool IsPlugIn(Entry file) {
  static const RE2& form = *new RE2(
      R"((?i)plug-?in|(^|/)(lib)?(rocprof|roctracer|rocm-d[a-z]*g|rdc|[nr]ccl-(net|tuner)|omptarget|ompd|archer)[^/]*$)");
  return RE2::PartialMatch(file->path(), form) || NeedsItsOwnProgram(file);
}

const std::string& SonameOf(Entry file) {
  return file->facts().binary().soname();
}

bool IsKnown(Entry file) {
  const std::string name = LibraryNameOf(file->path());
  return gpu::FindKnownLibrary(name) != nullptr || name.starts_with("amdhip64");
}

}  // namespace

Linkage::Linkage(const Files& files, const v1::ArtifactSummary& summary)
    : summary_(summary) {
  const FileIndex index(files);
  const Entries shared = Survey(files, index);
  Entries with_code;
  for (const v1::Library& library : summary.libraries()) {
    if (Entry file = index.Find(library.binary_path())) {
      with_code.push_back(file);
    }
  }
  Entries seeds = with_code;
  if (!std::ranges::all_of(seeds, IsPlugIn)) std::erase_if(seeds, IsPlugIn);
  for (Entry file : shared) {
    if (IsKnown(file) && !IsPlugIn(file)) seeds.push_back(file);
  }
  std::set<absl::string_view> homes;
  for (Entry file : seeds) homes.insert(FolderOf(file->path()));
  for (Entry file : shared) {
    if (homes.contains(FolderOf(file->path())) && !IsPlugIn(file) &&
        (absl::StrContains(SonameOf(file), ".so.") ||
         IsNamedAsOfRocm(NameOf(file->path())))) {
      seeds.push_back(file);
    }
  }
  Order(seeds);

  std::set<Entry> taken(essential_.begin(), essential_.end());
  for (Entry file : with_code) {
    if (taken.insert(file).second) optional_.push_back(file);
  }
  for (Entry file : shared) {
    if (!NeedsItsOwnProgram(file) && taken.insert(file).second) {
      optional_.push_back(file);
    }
  }
}

const Linkage::Supply* Linkage::Find(const std::string& name,
                                     absl::string_view path) const {
  const auto nearness = [&](const auto& named) {
    const std::string folder = JoinPath(named.second.folder, "");
    return std::pair(std::ranges::mismatch(folder, path).in1 - folder.begin(),
                     -std::ssize(folder));
  };
  const auto [first, last] = supplies_.equal_range(Key(name));
  return first == last
             ? nullptr
             : &std::ranges::max_element(first, last, {}, nearness)->second;
}

std::string Linkage::Key(absl::string_view name) const {
  return summary_.os() == "windows" ? absl::AsciiStrToLower(name)
                                    : std::string(name);
}

Entries Linkage::Survey(const Files& files, const FileIndex& index) {
  // Far more copies under one name would make finding them slow.
  constexpr size_t kMostNamesakes = 64;
  static const RE2& loadable = *new RE2(R"((?i)\.(dll|pyd|so(\.\d+)*)$)");
  Entries shared;
  // An archive without links holds a library once for each of its names.
  std::set<std::pair<absl::string_view, absl::string_view>> distinct;
  for (const v1::FileEntry& entry : files) {
    Entry file = index.Follow(entry);
    if (file == nullptr) continue;
    const v1::HostBinary& binary = file->facts().binary();
    if (!binary.shared() || binary.os() != summary_.os() ||
        binary.cpu() != summary_.cpu()) {
      continue;
    }
    const absl::string_view folder = FolderOf(entry.path());
    const absl::string_view name = NameOf(entry.path());
    for (const std::string& key : {Key(name), binary.soname()}) {
      if (supplies_.count(key) < kMostNamesakes) {
        supplies_.emplace(key, Supply{std::string(folder), file});
      }
    }
    if (file == &entry && RE2::PartialMatch(entry.path(), loadable) &&
        distinct
            .emplace(folder, binary.soname().empty() ? name : binary.soname())
            .second) {
      shared.push_back(file);
    }
  }
  return shared;
}

// All that they link, directly or not.
Entries Linkage::Reach(Entries from) const {
  Entries reached;
  std::set<Entry> seen;
  for (size_t next = 0; next < from.size(); ++next) {
    Entry file = from[next];
    for (const std::string& name : file->facts().binary().needed()) {
      const Supply* supply = Find(name, file->path());
      if (supply == nullptr || !seen.insert(supply->file).second) continue;
      reached.push_back(supply->file);
      from.push_back(supply->file);
    }
  }
  return reached;
}

void Linkage::Order(const Entries& seeds) {
  const Entries linked = Reach(seeds);
  std::set<Entry> taken(linked.begin(), linked.end());
  Entries roots;
  for (Entry file : seeds) {
    if (taken.insert(file).second) roots.push_back(file);
  }
  const Entries beneath = Reach(roots);
  taken = {beneath.begin(), beneath.end()};
  // What is left links itself in a ring.
  std::ranges::copy_if(linked, std::back_inserter(roots),
                       [&](Entry file) { return !taken.contains(file); });
  root_count_ = roots.size();
  essential_ = std::move(roots);
  essential_.insert(essential_.end(), beneath.begin(), beneath.end());
}

}  // namespace gfxdepot::artifact
