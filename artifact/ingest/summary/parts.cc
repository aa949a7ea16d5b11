#include <re2/re2.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "absl/strings/match.h"
#include "artifact/formats/names.h"
#include "artifact/ingest/summary/audience.h"
#include "artifact/ingest/summary/libraries.h"

namespace gfxdepot::artifact {
namespace {

// How many libraries may share one binary's code. It bounds the copying.
constexpr int kMostSharers = 8;

// By the binary that the code was moved out of, then by its bundle.
using KpackCode = std::map<std::string, std::map<std::string, Requirement>>;

// A library that is too damaged to say so itself is known by its name.
bool IsLibrary(const v1::FileEntry& file) {
  if (IsPlugInOfOneProcessor(file.path())) return false;
  if (file.facts().has_binary()) return file.facts().binary().shared();
  const absl::string_view name = NameOf(file.path());
  return !file.facts().fault().empty() && RoleOf(name) == Role::kNone &&
         (absl::StrContains(name, ".so") ||
          absl::EndsWithIgnoreCase(name, ".dll"));
}

// Highest for librocblas.so.4.4 and rocblas.dll, lowest for somebody's backup.
std::pair<bool, size_t> NameRank(const v1::FileEntry& file) {
  static const RE2& loadable =
      *new RE2(R"((?i)(^|/)[\w+-]+\.(dll|so(\.\d+)*)$)");
  return {RE2::PartialMatch(file.path(), loadable), file.path().size()};
}

std::vector<Requirement> ValuesOf(
    const std::map<std::string, Requirement>& bundles) {
  std::vector<Requirement> values;
  values.reserve(bundles.size());
  for (const auto& [name, bundle] : bundles) values.push_back(bundle);
  return values;
}

size_t CommonPrefixSize(absl::string_view a, absl::string_view b) {
  return std::ranges::mismatch(a, b).in1 - a.begin();
}

KpackCode ReadKpacks(const Files& files) {
  KpackCode code;
  for (const v1::FileEntry& file : files) {
    for (const v1::CodeUnit& unit : file.facts().units()) {
      const std::string& name = unit.kpack_name();
      if (name.empty()) continue;
      Requirement& bundle = code[std::string(BinaryOfKpackUnit(name))][name];
      bundle.path = "the kpack entry " + name;
      bundle.Add(unit);
    }
  }
  return code;
}

std::vector<Parts> Binaries(const Files& files, Problems& problems) {
  // An archive without links holds a library once for each of its names.
  std::map<std::pair<absl::string_view, std::string>, const v1::FileEntry*>
      distinct;
  for (const v1::FileEntry& file : files) {
    if (!IsLibrary(file)) continue;
    const std::string& soname = file.facts().binary().soname();
    const v1::FileEntry*& best =
        distinct[{FolderOf(file.path()),
                  soname.empty() ? LibraryNameOf(file.path()) : soname}];
    if (best == nullptr || NameRank(*best) < NameRank(file)) best = &file;
  }
  KpackCode kpacks = ReadKpacks(files);
  std::map<std::string, int> sharers;
  std::set<std::string> claimed;
  std::vector<Parts> found;
  for (const auto& [place, file] : distinct) {
    const std::string& moved = file->facts().binary().kpack_name();
    const bool in_kpack = !moved.empty() && ++sharers[moved] <= kMostSharers;
    const bool has_soname = !file->facts().binary().soname().empty();
    found.push_back({has_soname ? LibraryNameOf(place.second) : place.second,
                     file, nullptr,
                     in_kpack ? ValuesOf(kpacks[moved]) : BundlesOf(*file),
                     !moved.empty()});
  }
  const bool has_libraries = std::ranges::any_of(found, &Parts::in_kpack);
  for (const v1::FileEntry& file : files) {
    claimed.insert(file.facts().binary().kpack_name());
  }
  for (const auto& [binary, bundles] : kpacks) {
    if (claimed.contains(binary)) continue;
    if (has_libraries) {
      problems.Warn("KPACK_WITHOUT_LIBRARY", "",
                    "kpack archives hold code for " + binary +
                        ", which is not in the upload");
    } else {
      found.push_back({LibraryNameOf(binary), nullptr, nullptr,
                       ValuesOf(bundles), /*in_kpack=*/true});
    }
  }
  return found;
}

// A pack goes with the nearest binary of its library's name.
std::vector<Parts> WithPacks(std::vector<Parts> binaries,
                             const std::vector<Pack>& packs) {
  std::set<std::string> names;
  std::map<std::string, std::vector<size_t>> by_name;
  for (size_t i = 0; i < binaries.size(); ++i) {
    names.insert(binaries[i].name);
    by_name[binaries[i].name].push_back(i);
  }
  std::map<size_t, int> sharers;
  for (const Pack& pack : packs) {
    const std::string name = LibraryOfPack(pack, names);
    const auto nearness = [&](size_t i) {
      const v1::FileEntry* binary = binaries[i].binary;
      const std::string folder =
          binary != nullptr ? JoinPath(FolderOf(binary->path()), "") : "";
      return std::tuple(CommonPrefixSize(folder, pack.root + "/"),
                        -std::ssize(folder));
    };
    const std::vector<size_t>& candidates = by_name[name];
    if (candidates.empty()) {
      binaries.push_back({name, nullptr, &pack});
      continue;
    }
    const size_t nearest = std::ranges::max(candidates, {}, nearness);
    if (++sharers[nearest] == 1) {
      binaries[nearest].pack = &pack;
    } else if (sharers[nearest] > kMostSharers) {
      binaries.push_back({name, nullptr, &pack});
    } else {
      binaries.push_back(Parts(binaries[nearest]));
      binaries.back().pack = &pack;
    }
  }
  return binaries;
}

// A second copy of a library that has no pack must not add targets.
void DropSpares(std::vector<Parts>& all, Problems& problems) {
  std::set<std::string> complete;
  for (const Parts& parts : all) {
    if (parts.binary != nullptr && parts.pack != nullptr) {
      complete.insert(parts.name);
    }
  }
  std::erase_if(all, [&](const Parts& parts) {
    if (parts.pack != nullptr || parts.binary == nullptr ||
        !complete.contains(parts.name)) {
      return false;
    }
    const std::string& path = parts.binary->path();
    problems.Warn(
        "MISSING_PACK", path,
        path + " has no Tensile folder of its own, and is not counted");
    return true;
  });
}

// Removes, and returns, the binaries that have nothing to do with a GPU.
std::vector<Parts> TakeIdle(std::vector<Parts>& all) {
  const auto is_idle = [](const Parts& parts) {
    return parts.pack == nullptr && parts.requirements.empty() &&
           !parts.in_kpack;
  };
  std::vector<Parts> idle;
  std::ranges::copy_if(all, std::back_inserter(idle), is_idle);
  std::erase_if(all, is_idle);
  return idle;
}

std::vector<Parts> Programs(const Files& files) {
  std::vector<Parts> found;
  for (const v1::FileEntry& file : files) {
    if (!file.facts().has_binary()) continue;
    Parts parts{LibraryNameOf(file.path()), &file, nullptr, BundlesOf(file)};
    if (!parts.requirements.empty()) found.push_back(std::move(parts));
  }
  return found;
}

// Nothing says which loose code objects belong together, so any one will do.
std::vector<Parts> LooseCode(const Files& files,
                             const std::vector<Parts>& idle) {
  Requirement all;
  for (const v1::FileEntry& file : files) {
    for (const v1::CodeUnit& unit : file.facts().units()) all.Add(unit);
  }
  if (all.codes.empty()) return {};
  // The first alternative is taken: a sound one that asks the most of a host.
  std::multimap<std::tuple<bool, uint32_t, uint32_t>, Code, std::greater<>>
      ranked;
  for (const Code& code : all.codes) {
    ranked.emplace(std::tuple(code.entry->fault().empty(),
                              code.entry->oversized_kernel_count(),
                              code.entry->code_object_version()),
                   code);
  }
  Requirement any{"the upload"};
  for (const auto& [rank, code] : ranked) any.codes.push_back(code);
  Parts parts = idle.size() == 1 ? idle[0] : Parts{"kernels"};
  parts.requirements = {std::move(any)};
  return {std::move(parts)};
}

}  // namespace

std::vector<Requirement> BundlesOf(const v1::FileEntry& file) {
  std::vector<Requirement> bundles;
  for (const v1::CodeUnit& unit : file.facts().units()) {
    bundles.push_back({file.path()});
    bundles.back().Add(unit);
    if (bundles.back().codes.empty()) bundles.pop_back();
  }
  return bundles;
}

std::vector<Parts> FindParts(const Files& files, const std::vector<Pack>& packs,
                             Problems& problems) {
  std::vector<Parts> all = WithPacks(Binaries(files, problems), packs);
  const std::vector<Parts> idle = TakeIdle(all);
  DropSpares(all, problems);
  if (all.empty()) all = Programs(files);
  if (all.empty()) all = LooseCode(files, idle);
  return all;
}

}  // namespace gfxdepot::artifact
