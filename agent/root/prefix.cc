#include "agent/root/prefix.h"

#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "agent/root/contents.h"
#include "agent/root/state.h"
#include "agent/root/trees.h"
#include "artifact/output/tree.h"
#include "base/status.h"
#include "gpu/target.h"

namespace gfxdepot::agent {
namespace {

constexpr uint32_t kPrefixFormat = 1;

Path RecordFile(const Path& folder) {
  return folder / artifact::kPrefixFolder / "prefix.json";
}

}  // namespace

absl::StatusOr<Prefix> PrefixOf(const Path& folder,
                                const artifact::Manifest& manifest,
                                const artifact::Cut& cut,
                                const v1::Choice& choice) {
  ASSIGN_OR_RETURN(const Root root, Root::OfPrefix(folder));
  Prefix prefix = {root, {}};
  prefix.record.set_format_version(kPrefixFormat);
  prefix.record.set_whole(choice.cut_processors().empty());
  v1::Install& install = *prefix.record.mutable_install();
  *install.mutable_artifact() = manifest.summary();
  install.mutable_artifact()->clear_problems();
  *install.mutable_choice() = choice;
  install.mutable_choice()->set_name(manifest.summary().name());
  install.mutable_choice()->clear_refusals();
  *install.mutable_contents() = ContentsOf(manifest, cut, root.folder());
  std::set processors(choice.cut_processors().begin(),
                      choice.cut_processors().end());
  for (const v1::TargetCode& code : manifest.summary().targets()) {
    if (prefix.record.whole()) {
      processors.insert(gpu::ProcessorNameOf(code.id()));
    }
  }
  v1::StoredTree& tree = *install.mutable_tree();
  tree.set_artifact_id(manifest.id().hex());
  tree.mutable_cut_processors()->Assign(processors.begin(), processors.end());
  return prefix;
}

absl::Status SavePrefix(const Prefix& prefix,
                        const artifact::Manifest& manifest) {
  RETURN_IF_ERROR(KeepManifest(prefix.root, manifest));
  RETURN_IF_ERROR(WriteFileDurably(RecordFile(prefix.root.folder()),
                                   AsJson(prefix.record)));
  prefix.root.HandOver({});
  return absl::OkStatus();
}

absl::StatusOr<std::optional<Prefix>> ReadPrefix(const Path& folder) {
  const Path file = RecordFile(folder);
  if (!Exists(file)) return std::nullopt;
  ASSIGN_OR_RETURN(const Root root, Root::OfPrefix(folder));
  ASSIGN_OR_RETURN(const std::string json,
                   ReadSavedText(file, size_t{64} << 20));
  Prefix prefix = {root, {}};
  const v1::PrefixRecord& record = prefix.record;
  const bool parsed = ParseJson(json, prefix.record);
  if (record.format_version() > kPrefixFormat) {
    return WithReason(
        absl::FailedPreconditionError(absl::StrCat(
            file.string(), " has format ", record.format_version(),
            ", which is newer than this release reads. Upgrade gfxdepot")),
        "NEWER_FORMAT");
  }
  if (parsed && record.install().tree().folder().empty() &&
      Digest::FromHex(record.install().tree().artifact_id()).ok()) {
    return prefix;
  }
  return WithReason(
      absl::FailedPreconditionError(absl::StrCat(
          file.string(), " is damaged. Remove it, and fetch the prefix again")),
      "DAMAGED_STATE");
}

absl::Status VerifyPrefix(const Prefix& prefix) {
  const v1::StoredTree& tree = prefix.record.install().tree();
  const auto damaged = [&](absl::string_view what) {
    return absl::DataLossError(
        absl::StrCat(prefix.root.name(), " is damaged: ", what,
                     ". The `gfxdepot fetch` that wrote it also repairs it"));
  };
  const auto manifest = ReadManifest(prefix.root, tree.artifact_id());
  if (!manifest.ok()) return damaged(manifest.status().message());
  ASSIGN_OR_RETURN(const artifact::Cut cut,
                   prefix.record.whole() ? artifact::Cut::Whole(*manifest)
                                         : CutOf(*manifest, tree));
  ASSIGN_OR_RETURN(const auto found,
                   artifact::VerifyTree(cut, prefix.root.folder()));
  for (const artifact::Damage& damage : found) {
    // A site may keep its software to a group, or read-only.
    if (damage.what == "has another mode") continue;
    return damaged(absl::StrCat(damage.path, " ", damage.what));
  }
  return absl::OkStatus();
}

}  // namespace gfxdepot::agent
