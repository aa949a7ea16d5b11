#include "artifact/ingest/summary/libraries.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "artifact/formats/names.h"
#include "artifact/layout.h"
#include "artifact/limits.h"
#include "artifact/manifest.h"

namespace gfxdepot::artifact {
namespace {

using gpu::Feature;
using gpu::Processor;
using gpu::Target;

// What it takes in a cut, and in no cut for another processor.
uint64_t OwnSize(const Code& code) {
  return code.compressed_version == 0 ? code.entry->size()
                                      : SizeOfFrames(*code.entry);
}

// Decides what a library is complete for, and reports what is left out.
class Judge {
 public:
  Judge(const FileIndex& index, const Generics& generics, Problems& problems)
      : index_(index), generics_(generics), problems_(problems) {}

  v1::Library Describe(const Parts& parts) {
    v1::Library library;
    library.set_name(parts.name);
    library.set_in_kpack(parts.in_kpack);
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
        sizes[code.target.processor()] += OwnSize(code);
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

 private:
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

  const FileIndex& index_;
  const Generics& generics_;
  Problems& problems_;
};

v1::TargetCode Describe(const Code& code) {
  v1::TargetCode details;
  details.set_code_object_version(code.entry->code_object_version());
  details.set_compressed_bundle_version(code.compressed_version);
  details.set_kernel_count(code.entry->kernel_count());
  details.set_oversized_kernel_count(code.entry->oversized_kernel_count());
  *details.mutable_oversized_kernel_names() =
      code.entry->oversized_kernel_names();
  return details;
}

std::optional<v1::TargetCode> Gather(
    const Target& target, absl::Span<const Requirement* const> requirements,
    const Generics& generics) {
  v1::TargetCode total;
  total.set_id(target.id());
  for (const Requirement* requirement : requirements) {
    const Code* code = requirement->For(target, generics);
    if (code == nullptr || !code->entry->fault().empty()) return std::nullopt;
    Accumulate(Describe(*code), total);
  }
  return total;
}

}  // namespace

std::vector<v1::Library> FindLibraries(const Files& files,
                                       const FileIndex& index,
                                       const Generics& generics,
                                       Problems& problems) {
  const std::vector<Pack> packs = FindPacks(files);
  Judge judge(index, generics, problems);
  std::vector<v1::Library> libraries;
  for (const Parts& parts : FindParts(files, packs, problems)) {
    libraries.push_back(judge.Describe(parts));
  }
  std::ranges::sort(libraries, {}, [](const v1::Library& one) {
    return std::tie(one.name(), one.binary_path(), one.kernels_path());
  });
  return libraries;
}

std::vector<v1::TargetCode> CompleteTargets(
    const Target& scope, absl::Span<const Requirement* const> requirements,
    const Generics& generics) {
  std::vector<Target> found;
  std::vector<v1::TargetCode> complete;
  // In this order a target comes after all that are wider.
  for (const Feature sramecc : {Feature::kAny, Feature::kOff, Feature::kOn}) {
    for (const Feature xnack : {Feature::kAny, Feature::kOff, Feature::kOn}) {
      const Target target(scope.processor(), sramecc, xnack);
      const auto covers = [&](const Target& one) {
        return Includes(one, target);
      };
      if (!covers(scope) || std::ranges::any_of(found, covers)) continue;
      if (auto code = Gather(target, requirements, generics)) {
        found.push_back(target);
        complete.push_back(*std::move(code));
      }
    }
  }
  return complete;
}

void Accumulate(const v1::TargetCode& part, v1::TargetCode& total) {
  total.set_code_object_version(
      std::max(total.code_object_version(), part.code_object_version()));
  total.set_compressed_bundle_version(std::max(
      total.compressed_bundle_version(), part.compressed_bundle_version()));
  total.set_size(total.size() + part.size());
  total.set_kernel_count(total.kernel_count() + part.kernel_count());
  total.set_oversized_kernel_count(total.oversized_kernel_count() +
                                   part.oversized_kernel_count());
  const auto& names = total.oversized_kernel_names();
  for (const std::string& name : part.oversized_kernel_names()) {
    if (names.size() < kMaxKernelNames && !std::ranges::count(names, name)) {
      total.add_oversized_kernel_names(name);
    }
  }
}

}  // namespace gfxdepot::artifact
