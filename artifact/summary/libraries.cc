#include "artifact/summary/libraries.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "artifact/formats/names.h"
#include "artifact/summary/pack.h"

namespace gfxdepot::artifact {
namespace {

using gpu::Processor;
using gpu::Target;

// What makes up one library.
struct Parts {
  std::string name;
  const v1::FileEntry* binary = nullptr;
  const Pack* pack = nullptr;
  // Those of the binary, wherever its code is kept.
  std::vector<Requirement> requirements = {};
};

// By the binary that the code was moved out of, then by its bundle.
using KpackCode = std::map<std::string, std::map<std::string, Requirement>>;

// A library that is too damaged to say so itself is known by its name.
bool IsLibrary(const v1::FileEntry& file) {
  if (file.facts().has_binary()) return file.facts().binary().shared();
  const absl::string_view name = NameOf(file.path());
  return !file.facts().fault().empty() && RoleOf(name) == Role::kNone &&
         (absl::StrContains(name, ".so") ||
          absl::EndsWithIgnoreCase(name, ".dll"));
}

std::vector<Requirement> BundlesOf(const v1::FileEntry& file) {
  std::vector<Requirement> bundles;
  for (const v1::CodeUnit& unit : file.facts().units()) {
    bundles.push_back({file.path()});
    bundles.back().Add(unit);
    if (bundles.back().codes.empty()) bundles.pop_back();
  }
  return bundles;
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

class Finder {
 public:
  Finder(const Files& files, const FileIndex& index, const Generics& generics,
         Problems& problems)
      : files_(files),
        index_(index),
        generics_(generics),
        problems_(problems),
        packs_(FindPacks(files)) {}

  std::vector<v1::Library> Find() {
    std::vector<Parts> all = WithPacks(Binaries());
    const std::vector<Parts> idle = TakeIdle(all);
    if (all.empty()) all = Programs();
    if (all.empty()) all = LooseCode(idle);
    std::vector<v1::Library> libraries;
    libraries.reserve(all.size());
    for (const Parts& parts : all) libraries.push_back(Describe(parts));
    std::ranges::sort(libraries, {}, [](const v1::Library& one) {
      return std::tie(one.name(), one.binary_path(), one.kernels_path());
    });
    return libraries;
  }

 private:
  KpackCode ReadKpacks() const {
    KpackCode code;
    for (const v1::FileEntry& file : files_) {
      for (const v1::CodeUnit& unit : file.facts().units()) {
        const std::string& name = unit.kpack_name();
        if (name.empty()) continue;
        Requirement& bundle = code[name.substr(0, name.rfind('#'))][name];
        bundle.path = "the kpack entry " + name;
        bundle.Add(unit);
      }
    }
    return code;
  }

  std::vector<Parts> Binaries() const {
    // An archive without links holds a library once for each of its names.
    std::map<std::pair<absl::string_view, absl::string_view>,
             const v1::FileEntry*>
        distinct;
    for (const v1::FileEntry& file : files_) {
      if (!IsLibrary(file)) continue;
      const std::string& soname = file.facts().binary().soname();
      distinct[{FolderOf(file.path()),
                soname.empty() ? NameOf(file.path()) : soname}] = &file;
    }
    KpackCode kpacks = ReadKpacks();
    std::set<std::string> claimed;
    std::vector<Parts> found;
    for (const auto& [place, file] : distinct) {
      const std::string& moved = file->facts().binary().kpack_name();
      found.push_back(
          {LibraryNameOf(place.second), file, nullptr,
           moved.empty() ? BundlesOf(*file) : ValuesOf(kpacks[moved])});
    }
    for (const v1::FileEntry& file : files_) {
      claimed.insert(file.facts().binary().kpack_name());
    }
    for (const auto& [binary, bundles] : kpacks) {
      if (claimed.contains(binary)) continue;
      found.push_back(
          {LibraryNameOf(binary), nullptr, nullptr, ValuesOf(bundles)});
    }
    return found;
  }

  // A pack goes with the nearest binary of its library's name.
  std::vector<Parts> WithPacks(std::vector<Parts> binaries) const {
    std::set<std::string> names;
    std::map<std::string, std::vector<size_t>> by_name;
    for (size_t i = 0; i < binaries.size(); ++i) {
      names.insert(binaries[i].name);
      by_name[binaries[i].name].push_back(i);
    }
    for (const Pack& pack : packs_) {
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
      if (binaries[nearest].pack == nullptr) {
        binaries[nearest].pack = &pack;
      } else {
        binaries.push_back(Parts(binaries[nearest]));
        binaries.back().pack = &pack;
      }
    }
    return binaries;
  }

  // Removes, and returns, the binaries that have nothing to do with a GPU.
  static std::vector<Parts> TakeIdle(std::vector<Parts>& all) {
    const auto is_idle = [](const Parts& parts) {
      return parts.pack == nullptr && parts.requirements.empty() &&
             parts.binary->facts().binary().kpack_name().empty();
    };
    std::vector<Parts> idle;
    std::ranges::copy_if(all, std::back_inserter(idle), is_idle);
    std::erase_if(all, is_idle);
    return idle;
  }

  std::vector<Parts> Programs() const {
    std::vector<Parts> found;
    for (const v1::FileEntry& file : files_) {
      if (!file.facts().has_binary()) continue;
      Parts parts{LibraryNameOf(file.path()), &file, nullptr, BundlesOf(file)};
      if (!parts.requirements.empty()) found.push_back(std::move(parts));
    }
    return found;
  }

  // Nothing says which loose code objects belong together, so any one will do.
  std::vector<Parts> LooseCode(const std::vector<Parts>& idle) const {
    Requirement all;
    for (const v1::FileEntry& file : files_) {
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

  v1::Library Describe(const Parts& parts) {
    v1::Library library;
    library.set_name(parts.name);
    if (parts.pack != nullptr) {
      library.set_kernels_path(parts.pack->root.empty()
                                   ? std::string(kTopFolder)
                                   : parts.pack->root);
    }
    if (parts.binary != nullptr) {
      library.set_binary_path(parts.binary->path());
      if (!CheckBinary(parts)) return library;
    }
    std::map<Processor, uint64_t> sizes;
    for (const Requirement& requirement : parts.requirements) {
      for (const Code& code : requirement.codes) {
        sizes[code.target.processor()] +=
            code.compressed_version == 0 ? code.entry->size() : 0;
      }
    }
    for (const KernelSet& set : KernelSets(parts, sizes)) {
      std::vector<const Requirement*> requirements;
      for (const auto* list : {&parts.requirements, &set.requirements}) {
        for (const Requirement& one : *list) requirements.push_back(&one);
      }
      auto targets = CompleteTargets(set.scope, requirements, generics_);
      Explain(parts.name, set.scope, requirements, targets.empty());
      for (v1::TargetCode& target : targets) {
        target.set_size(set.size + sizes[set.scope.processor()]);
        *library.add_targets() = std::move(target);
      }
    }
    if (parts.pack != nullptr) CheckSharedCode(*parts.pack, library);
    return library;
  }

  // False if the binary is of no use on any target.
  bool CheckBinary(const Parts& parts) {
    const std::string& path = parts.binary->path();
    const v1::FileFacts& facts = parts.binary->facts();
    if (!facts.binary().kpack_name().empty() && parts.requirements.empty()) {
      problems_.Warn("MISSING_KPACK", path,
                     path +
                         " keeps its device code in .kpack archives, and "
                         "none is here; upload a folder that has both");
      return false;
    }
    if (parts.pack == nullptr &&
        (parts.name == "rocblas" || parts.name == "hipblaslt")) {
      problems_.Warn("MISSING_PACK", path,
                     absl::StrCat(path, " comes without its Tensile folder, ",
                                  parts.name, "/library, which GEMM needs"));
    }
    return facts.fault().empty();
  }

  // What may be complete: the pack's processors, or without one the binary's.
  std::vector<KernelSet> KernelSets(
      const Parts& parts, const std::map<Processor, uint64_t>& in_binary) {
    PackContent content;
    if (parts.pack != nullptr) {
      content = CheckPack(*parts.pack, parts.name, index_, problems_);
    }
    for (const auto& [processor, size] : in_binary) {
      if (parts.pack == nullptr) {
        content.complete.push_back({Target(processor)});
      } else if (!processor.generic() && !content.named.contains(processor)) {
        problems_.Remove("MISSING_KERNELS", parts.pack->root, parts.name,
                         processor.name(),
                         "the library has code for it, but its Tensile folder "
                         "has no kernels");
      }
    }
    return std::move(content.complete);
  }

  // Reports the first faulty code within `scope`, or else why it has no target.
  void Explain(const std::string& library, const Target& scope,
               const std::vector<const Requirement*>& requirements,
               bool has_no_target) {
    for (const Requirement* requirement : requirements) {
      for (const Code& code : requirement->codes) {
        if (code.entry->fault().empty() ||
            code.target.processor() != scope.processor()) {
          continue;
        }
        return problems_.Remove(
            "BAD_CODE", requirement->path, library, code.target.id(),
            absl::StrCat("its code in ", requirement->path,
                         " cannot be loaded: ", code.entry->fault()));
      }
    }
    if (!has_no_target) return;
    for (const Requirement* requirement : requirements) {
      if (!CompleteTargets(scope, {requirement}, generics_).empty()) continue;
      return problems_.Remove(
          "MISSING_CODE", requirement->path, library, scope.id(),
          requirement->path +
              " lacks code for it, in all or some of its bundles");
    }
    problems_.Remove(
        "MISSING_CODE", "", library, scope.id(),
        "its parts are built for different xnack or sramecc modes");
  }

  void CheckSharedCode(const Pack& pack, const v1::Library& library) {
    const auto top = pack.folders.find(pack.root);
    if (top == pack.folders.end()) return;
    for (const v1::FileEntry* file : top->second) {
      if (file->facts().has_binary() || !TargetsInName(file->path()).empty()) {
        continue;
      }
      std::set<std::string> lacking;
      for (const Requirement& bundle : BundlesOf(*file)) {
        for (const v1::TargetCode& target : library.targets()) {
          if (CompleteTargets(*ParseTarget(target.id()), {&bundle}, generics_)
                  .empty()) {
            lacking.insert(target.id());
          }
        }
      }
      if (lacking.empty()) continue;
      problems_.Warn("SHARED_FILE_LACKS_TARGETS", file->path(),
                     absl::StrCat(file->path(), " has no code for ",
                                  absl::StrJoin(lacking, ", "),
                                  "; calls that need it will fail there"));
    }
  }

  const Files& files_;
  const FileIndex& index_;
  const Generics& generics_;
  Problems& problems_;
  const std::vector<Pack> packs_;
};

}  // namespace

std::vector<v1::Library> FindLibraries(const Files& files,
                                       const FileIndex& index,
                                       const Generics& generics,
                                       Problems& problems) {
  return Finder(files, index, generics, problems).Find();
}

}  // namespace gfxdepot::artifact
