#include "cli/host/output_flags.h"

#include <algorithm>
#include <functional>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "agent/host/platform.h"
#include "agent/root/environment.h"
#include "agent/root/modulefile.h"
#include "policy/phrases.h"

namespace gfxdepot::cli {
namespace {

std::vector<std::string> NotesForZip(const v1::Resolution& resolution) {
  std::vector<std::string> notes;
  for (const auto& [name, value] : resolution.environment()) {
    notes.push_back(absl::StrCat("Set the variable ", name, "=", value));
  }
  std::ranges::sort(notes);
  notes.insert(notes.end(), resolution.notes().begin(),
               resolution.notes().end());
  return notes;
}

}  // namespace

OutputFlags::OutputFlags(Flags& flags) {
  flags.Require("-o,--output", &path_,
                "The folder, the zip, or the image's layer (.tar, .tar.gz, "
                ".tar.zst) to write",
                "DIR|FILE");
  flags.AddChoice("--layout", &layout_,
                  "Lay out a zip so that it unpacks over that program's folder",
                  {"plain", "hip-sdk", "ollama"});
  flags.Add(
      "--prefix", &prefix_,
      "Where a layer's files lie in the image; by default / for packages, "
      "and otherwise /opt/NAME",
      "PREFIX");
  flags.Add("--modulefile", &modulefile_,
            "Also write a module for the folder: in Tcl, or in Lua if it ends "
            "in .lua",
            "FILE");
  flags.Add("--reuse", &old_folders_,
            "Another version's folder; what it holds is not downloaded", "DIR");
}

absl::StatusOr<client::FetchOutput> OutputFlags::Read() {
  if (absl::StrContains(path_, "://")) {
    return absl::InvalidArgumentError(
        "--output takes no URL. Write a FILE.tar, and add that to an image as "
        "a layer");
  }
  client::FetchOutput target = {.path = path_,
                                .zip_notes = NotesForZip,
                                .old_folders = old_folders_,
                                .warn = Output::Note};
  if (!IsFolder(path_)) {
    ASSIGN_OR_RETURN(target.tar, artifact::TarCompressionOf(path_));
    if (absl::EndsWithIgnoreCase(path_, ".zip")) {
      ASSIGN_OR_RETURN(target.zip, artifact::ParseZipLayout(layout_));
    }
  }
  RETURN_IF_ERROR(CheckGoTogether(target));
  if (!prefix_.empty()) {
    ASSIGN_OR_RETURN(target.prefix, artifact::ParsePrefix(prefix_));
  }
  if (!modulefile_.empty()) {
    ASSIGN_OR_RETURN(const agent::Root root, agent::Root::OfPrefix(path_));
    RETURN_IF_ERROR(agent::CheckModulefile(root, modulefile_));
    ASSIGN_OR_RETURN(const agent::Root own, agent::Root::At(path_));
    if (Exists(own.state_file())) {
      return absl::InvalidArgumentError(
          path_ + " is a host's root; give the prefix a folder of its own");
    }
  }
  ASSIGN_OR_RETURN(const auto old, agent::ReadPrefix(path_));
  is_tar_ = target.tar.has_value();
  is_prefix_ = old || !modulefile_.empty();
  if (is_shared()) target.on_tree = std::bind_front(&OutputFlags::OnTree, this);
  return target;
}

absl::Status OutputFlags::CheckGoTogether(
    const client::FetchOutput& target) const {
  const bool is_file = target.zip || target.tar;
  for (const auto& [wrong, message] :
       {std::pair(layout_ != "plain" && !target.zip,
                  "--layout needs --output FILE.zip"),
        std::pair(!prefix_.empty() && !target.tar,
                  "--prefix needs --output FILE.tar"),
        std::pair(!old_folders_.empty() && is_file,
                  "--reuse needs --output DIR"),
        std::pair(!modulefile_.empty() && is_file,
                  "--modulefile needs --output DIR"),
        std::pair(!modulefile_.empty() && !agent::IsNative("linux"),
                  "--modulefile works only on Linux")}) {
    if (wrong) return absl::InvalidArgumentError(message);
  }
  return absl::OkStatus();
}

absl::Status OutputFlags::Prepare(const v1::Offer& offer,
                                  const v1::GpuRules& rules,
                                  const std::string& channel,
                                  const client::Order& order,
                                  const v1::Choice& choice) {
  origin_.set_whole(order.whole);
  origin_.set_channel(channel);
  *origin_.mutable_rules() = rules;
  for (const v1::Candidate& candidate : offer.candidates()) {
    if (candidate.artifact().id() != choice.artifact_id()) continue;
    *origin_.mutable_blocks() = candidate.blocks();
  }
  ASSIGN_OR_RETURN(const auto old, agent::ReadPrefix(path_));
  if (!old || old->record.install().artifact().id() == choice.artifact_id()) {
    return absl::OkStatus();
  }
  return WithReason(
      absl::FailedPreconditionError(absl::StrCat(
          path_, " holds ",
          policy::BuildLabel(old->record.install().artifact()),
          ", which jobs may be using; write to a new folder, with --reuse ",
          path_)),
      "HOLDS_OTHER_BUILD");
}

absl::Status OutputFlags::OnTree(const artifact::Manifest& manifest,
                                 const artifact::Cut& cut, v1::Choice choice,
                                 const Path& tree) {
  if (origin_.whole()) choice.clear_cut_processors();
  absl::StatusOr<agent::Prefix> prefix =
      agent::PrefixOf(tree, manifest, cut, choice);
  if (is_prefix_) {
    RETURN_IF_ERROR(prefix.status());
    prefix->record.MergeFrom(origin_);
    return agent::SavePrefix(*prefix, manifest);
  }
  if (prefix.ok() && agent::IsNative("linux") &&
      manifest.summary().os() != "windows") {
    tree_ = prefix->root.folder();
    variables_ = agent::TreeVariables(prefix->root, {prefix->record.install()})
                     .value_or(Variables());
  }
  return absl::OkStatus();
}

absl::Status OutputFlags::Finish(v1::FetchReport& report) const {
  const std::string& top = report.prefix();
  for (const auto& [name, value] : agent::WithoutToolPath(variables_)) {
    if (value.empty()) continue;
    (*report.mutable_environment())[name] = absl::StrReplaceAll(
        value, {{(tree_ / "").string(), (Path(top) / "").string()},
                {tree_.string(), top}});
  }
  if (modulefile_.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto prefix, agent::ReadPrefix(path_));
  if (!prefix) return absl::AbortedError(path_ + " was removed meanwhile");
  return agent::WriteModulefile(*prefix, ProgramFile(), modulefile_);
}

}  // namespace gfxdepot::cli
