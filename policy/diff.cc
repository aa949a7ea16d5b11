#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "policy/fleet.h"

namespace gfxdepot::policy {
namespace {

using Strings = std::set<std::string>;

template <typename Codes>
Strings Ids(const Codes& codes) {
  Strings ids;
  for (const v1::TargetCode& code : codes) ids.insert(code.id());
  return ids;
}

Strings Needs(const v1::ArtifactSummary& artifact) {
  const v1::RuntimeNeeds& needs = artifact.needs();
  Strings all(needs.libraries().begin(), needs.libraries().end());
  const auto add = [&](absl::string_view what, const std::string& value) {
    if (!value.empty()) all.insert(absl::StrCat(what, value));
  };
  add("", artifact.os());
  add("", artifact.cpu());
  add("ROCm ", needs.rocm_version());
  add("glibc ", needs.glibc());
  add("GLIBCXX ", needs.libstdcxx());
  if (needs.hip_major() != 0) add("HIP ", absl::StrCat(needs.hip_major()));
  uint32_t object = 0;
  uint32_t bundle = 0;
  for (const v1::TargetCode& code : artifact.targets()) {
    object = std::max(object, code.code_object_version());
    bundle = std::max(bundle, code.compressed_bundle_version());
  }
  if (object != 0) add("code object v", absl::StrCat(object));
  if (bundle != 0) add("compressed bundle v", absl::StrCat(bundle));
  return all;
}

void Compare(const Strings& from, const Strings& to,
             google::protobuf::RepeatedPtrField<std::string>* gained,
             google::protobuf::RepeatedPtrField<std::string>* lost) {
  for (const std::string& one : to) {
    if (!from.contains(one)) *gained->Add() = one;
  }
  for (const std::string& one : from) {
    if (!to.contains(one)) *lost->Add() = one;
  }
}

}  // namespace

v1::ArtifactDiff Diff(const v1::ArtifactSummary& from,
                      const v1::ArtifactSummary& to) {
  v1::ArtifactDiff diff;
  Compare(Ids(from.targets()), Ids(to.targets()), diff.mutable_gained_targets(),
          diff.mutable_lost_targets());
  Compare(Needs(from), Needs(to), diff.mutable_gained_needs(),
          diff.mutable_lost_needs());
  std::map<std::string, std::pair<Strings, Strings>> libraries;
  for (const v1::Library& library : from.libraries()) {
    libraries[library.name()].first.merge(Ids(library.targets()));
  }
  for (const v1::Library& library : to.libraries()) {
    libraries[library.name()].second.merge(Ids(library.targets()));
  }
  for (const auto& [name, targets] : libraries) {
    if (targets.first == targets.second) continue;
    v1::ArtifactDiff::LibraryDiff& library = *diff.add_libraries();
    library.set_name(name);
    Compare(targets.first, targets.second, library.mutable_gained_targets(),
            library.mutable_lost_targets());
  }
  diff.set_size_change(static_cast<int64_t>(to.size() - from.size()));
  return diff;
}

}  // namespace gfxdepot::policy
