#include <algorithm>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "artifact/formats/names.h"
#include "artifact/ingest/summary/pack.h"

namespace gfxdepot::artifact {
namespace {

using gpu::Feature;
using gpu::Processor;
using gpu::Target;

struct PackFile {
  const std::string& path() const { return entry->path(); }

  const v1::FileEntry* entry;
  // What a link leads to; null if that is no file.
  const v1::FileEntry* content;
  // The target in its name.
  std::optional<Target> label;
};

// A file's xnack variants, in the order in which Tensile tries them.
using Variants = std::multimap<Feature, PackFile>;

// One folder's files, sorted by what they are for.
struct Folder {
  // Indexes and shards, by stem.
  absl::flat_hash_map<std::string, PackFile> data;
  // By the lower-case name without features.
  std::map<Processor, std::map<std::string, Variants>> code;
  std::map<Processor, uint64_t> sizes;
  bool has_helper_kernels = false;
};

struct Fault {
  absl::string_view reason;
  std::string path;
  std::string cause;
};

Folder SortFiles(const std::vector<const v1::FileEntry*>& entries,
                 const FileIndex& index) {
  Folder folder;
  for (const v1::FileEntry* entry : entries) {
    PackFile file{entry, index.Follow(*entry), std::nullopt};
    if (file.content != nullptr &&
        file.content->kind() != v1::FileEntry::FILE) {
      file.content = nullptr;
    }
    const std::vector<Target> named = TargetsInName(entry->path());
    if (!named.empty()) file.label = named.back();
    const std::string name = absl::AsciiStrToLower(NameOf(entry->path()));
    const Role role = RoleOf(name);
    if (role == Role::kIndex || role == Role::kShard) {
      folder.data.emplace(StemOf(name), file);
    } else if (file.label && (absl::EndsWith(name, ".co") ||
                              absl::EndsWith(name, ".hsaco"))) {
      const std::string key =
          absl::StrReplaceAll(name, {{"-xnack+", ""}, {"-xnack-", ""}});
      folder.code[file.label->processor()][key].emplace(file.label->xnack(),
                                                        file);
      folder.has_helper_kernels |= absl::StartsWith(name, "kernels.so");
    } else {
      continue;
    }
    if (file.label) folder.sizes[file.label->processor()] += entry->size();
  }
  return folder;
}

bool IsEmpty(const PackFile& file) {
  if (file.content == nullptr) return false;
  bool has_empty_code = false;
  for (const v1::CodeUnit& unit : file.content->facts().units()) {
    for (const v1::CodeEntry& entry : unit.entries()) {
      if (!entry.target().empty() && !entry.empty()) return false;
      has_empty_code |= entry.empty();
    }
  }
  return has_empty_code || file.content->size() == 0;
}

// Follows Tensile from the index of one scope to every file that it may load.
class ScopeCheck {
 public:
  ScopeCheck(const Folder& folder, std::string path, const Target& scope,
             const std::string& library, Problems& problems)
      : folder_(folder),
        path_(std::move(path)),
        processor_(scope.processor()),
        library_(library),
        problems_(problems),
        set_{scope} {
    const auto code = folder.code.find(processor_);
    if (code != folder.code.end()) code_ = code->second;
  }

  std::optional<KernelSet> Run() {
    CheckIndex();
    if (faults_.empty()) CheckHelperKernels();
    for (const auto& [name, variants] : code_) AddRequirement(variants);
    if (faults_.empty()) {
      set_.size = folder_.sizes.at(processor_);
      return std::move(set_);
    }
    const Fault& first = faults_.front();
    problems_.Remove(
        first.reason, first.path, library_, set_.scope.id(),
        absl::StrCat(first.path, " ", first.cause,
                     faults_.size() > 1
                         ? absl::StrCat(" (and ", faults_.size() - 1, " more)")
                         : ""));
    return std::nullopt;
  }

 private:
  void Fail(absl::string_view reason, const std::string& path,
            std::string cause) {
    faults_.push_back({reason, path, std::move(cause)});
  }

  const PackFile* FindData(const std::string& stem) const {
    const auto found = folder_.data.find(stem);
    return found == folder_.data.end() ? nullptr : &found->second;
  }

  bool CheckIntact(const PackFile& file) {
    if (file.content == nullptr) {
      Fail("DANGLING_LINK", file.path(), "is a link to no file");
      return false;
    }
    const std::string& fault = file.content->facts().fault();
    if (!fault.empty()) {
      Fail("DAMAGED_FILE", file.path(), "is damaged: " + fault);
    }
    return fault.empty();
  }

  // Null for YAML, and after a fault.
  const v1::TensileData* Read(const PackFile& file) {
    if (!CheckIntact(file) || IsYaml(file.path())) return nullptr;
    if (file.content->facts().has_tensile()) {
      return &file.content->facts().tensile();
    }
    Fail("DAMAGED_FILE", file.path(),
         "is a link to something else than its data");
    return nullptr;
  }

  // The other processor that `text` is named for, if there is one.
  std::string ForeignName(absl::string_view text) const {
    const std::vector<Target> named = TargetsInName(text);
    return named.empty() || named.back().processor() == processor_
               ? ""
               : named.back().processor().name();
  }

  void CheckIndex() {
    const std::string& name = processor_.name();
    const PackFile* index = nullptr;
    for (const std::string& stem :
         {"tensilelibrary_lazy_" + name, "tensilelibrary_" + name,
          std::string("tensilelibrary")}) {
      if (index == nullptr) index = FindData(stem);
    }
    if (index == nullptr) {
      return Fail("MISSING_INDEX",
                  JoinPath(path_, "TensileLibrary_lazy_" + name + ".dat"),
                  "is missing, and there is no other index");
    }
    if (index->content != nullptr &&
        !ForeignName(index->content->path()).empty()) {
      return Fail(
          "RENAMED_INDEX", index->path(),
          "is a link to the index of " + ForeignName(index->content->path()));
    }
    if (const v1::TensileData* data = Read(*index)) CheckNamed(*index, *data);
  }

  void CheckNamed(const PackFile& index, const v1::TensileData& data) {
    bool names_own = false;
    std::string other;
    for (const auto* names : {&data.processors(), &data.shards()}) {
      for (const std::string& name : *names) {
        if (TargetsInName(name).empty()) continue;
        const std::string foreign = ForeignName(name);
        names_own |= foreign.empty();
        if (other.empty()) other = foreign;
      }
    }
    // A merged index may serve a processor through its fallbacks alone.
    if (index.label && !names_own && !other.empty()) {
      return Fail("RENAMED_INDEX", index.path(),
                  "is the index of " + other + " under another name");
    }
    for (const std::string& shard : data.shards()) {
      if (ForeignName(shard).empty()) CheckShard(shard);
    }
    const std::string merged = "TensileLibrary_" + processor_.name();
    if (data.shards().empty() && data.has_solutions() && names_own &&
        !HasCode(absl::AsciiStrToLower(merged))) {
      Fail("MISSING_SHARD", JoinPath(path_, merged + ".co"),
           "is missing, though the index has solutions in it");
    }
  }

  bool HasCode(const std::string& stem) const {
    return code_.contains(stem + ".co") || code_.contains(stem + ".hsaco");
  }

  void CheckShard(const std::string& name) {
    const std::string stem = absl::AsciiStrToLower(name);
    const PackFile* shard = FindData(stem);
    if (shard == nullptr) {
      return Fail("MISSING_SHARD", JoinPath(path_, name + ".dat"),
                  "is missing, though the index names it");
    }
    const v1::TensileData* data = Read(*shard);
    if (data == nullptr) return;
    // A fallback shard is shared, and its code has the processor added.
    const std::string suffix = shard->label ? "" : "_" + processor_.name();
    if (!data->has_solutions()) {
      code_.erase(stem + suffix + ".co");
      code_.erase(stem + suffix + ".hsaco");
    } else if (!HasCode(stem + suffix)) {
      Fail("MISSING_SHARD",
           JoinPath(path_, name + suffix + (shard->label ? ".co" : ".hsaco")),
           "is missing, though its shard has solutions");
    }
  }

  void CheckHelperKernels() {
    const std::string name = "Kernels.so-000-" + processor_.name() + ".hsaco";
    const std::string path = JoinPath(path_, name);
    if (code_.contains(absl::AsciiStrToLower(name))) return;
    if (folder_.has_helper_kernels || code_.empty()) {
      return Fail("MISSING_KERNELS", path, "is missing");
    }
    problems_.Warn("MISSING_KERNELS", path,
                   path +
                       " is missing; solutions that need helper kernels "
                       "will fail");
  }

  void AddRequirement(const Variants& variants) {
    const auto full = std::ranges::find_if(
        variants, [](const auto& variant) { return !IsEmpty(variant.second); });
    Requirement requirement{variants.begin()->second.path()};
    for (const auto& [xnack, file] : variants) {
      if (full == variants.end() || !IsEmpty(file)) {
        AddCode(file, requirement);
        continue;
      }
      const std::string cause = absl::StrCat("holds no kernels, unlike ",
                                             NameOf(full->second.path()));
      if (xnack == Feature::kAny) {
        Fail("EMPTY_VARIANT", file.path(), cause + ", and is loaded before it");
      } else if (full->first == Feature::kAny) {
        problems_.Warn("EMPTY_VARIANT", file.path(), file.path() + " " + cause);
      } else {
        problems_.Remove("EMPTY_VARIANT", file.path(), library_,
                         file.label->id(), file.path() + " " + cause);
      }
    }
    set_.requirements.push_back(std::move(requirement));
  }

  void AddCode(const PackFile& file, Requirement& requirement) {
    if (!CheckIntact(file)) return;
    Requirement held;
    for (const v1::CodeUnit& unit : file.content->facts().units()) {
      held.Add(unit);
    }
    if (held.codes.empty()) {
      return Fail("DAMAGED_FILE", file.path(), "holds no AMD GPU code");
    }
    const std::string first = held.codes.front().target.id();
    std::erase_if(held.codes, [&](const Code& code) {
      return code.target.processor() != processor_ ||
             !code.target.FeaturesAgree(*file.label);
    });
    if (held.codes.empty() || !ForeignName(file.content->path()).empty()) {
      return Fail("NAME_MISMATCH", file.path(),
                  file.content == file.entry
                      ? "holds code for " + first
                      : "is a link to " + file.content->path());
    }
    requirement.codes.insert(requirement.codes.end(), held.codes.begin(),
                             held.codes.end());
  }

  const Folder& folder_;
  const std::string path_;
  const Processor processor_;
  const std::string& library_;
  Problems& problems_;
  std::map<std::string, Variants> code_;
  KernelSet set_;
  std::vector<Fault> faults_;
};

}  // namespace

PackContent CheckPack(const Pack& pack, const std::string& library,
                      const FileIndex& index, Problems& problems) {
  PackContent content;
  std::map<std::string, Folder> folders = {{pack.root, {}}};
  std::map<Target, std::string> subfolders;
  for (const auto& [path, entries] : pack.folders) {
    folders[path] = SortFiles(entries, index);
    for (const auto& [processor, size] : folders[path].sizes) {
      content.named.insert(processor);
    }
    if (path != pack.root) subfolders.emplace(*ParseTarget(NameOf(path)), path);
  }
  // rocBLAS tries A-xnack-, then A, then the folder itself.
  const auto folder_for = [&](const Target& target) {
    auto found = subfolders.find(target);
    if (found == subfolders.end()) {
      found = subfolders.find(Target(target.processor()));
    }
    return found == subfolders.end() ? pack.root : found->second;
  };
  for (const Processor& processor : content.named) {
    std::vector<Target> scopes = {
        Target(processor, Feature::kAny, Feature::kOff),
        Target(processor, Feature::kAny, Feature::kOn)};
    if (folder_for(scopes[0]) == folder_for(scopes[1])) {
      scopes = {Target(processor)};
    }
    for (const Target& scope : scopes) {
      const std::string path = folder_for(scope);
      const Folder& folder = folders.at(path);
      if (folder.sizes.contains(processor)) {
        auto set = ScopeCheck(folder, path, scope, library, problems).Run();
        if (set) content.complete.push_back(*std::move(set));
      } else if (path != pack.root) {
        problems.Remove("EMPTY_VARIANT", path, library, scope.id(),
                        path +
                            " is the folder that is tried first, and holds "
                            "no kernels");
      } else if (scopes.size() == 1) {
        problems.Remove("NAME_MISMATCH", path, library, scope.id(),
                        "its files are in another processor's folder");
      }
    }
  }
  return content;
}

}  // namespace gfxdepot::artifact
