#include "artifact/ingest/reading.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "artifact/formats/names.h"
#include "artifact/ingest/packaging.h"
#include "artifact/library_unit.h"
#include "artifact/limits.h"
#include "artifact/paths.h"
#include "base/status.h"
#include "base/text.h"

namespace gfxdepot::artifact {
namespace {

// They hold the files that a swap has replaced, which no program loads, and
// what a prefix says of itself.
bool IsInOwnFolder(const std::string& name) {
  const std::string path = absl::StrCat("/", CleanPath(name).value_or(""), "/");
  return absl::StrContains(path, absl::StrCat("/", kSwapFolder, "/")) ||
         absl::StrContains(path, absl::StrCat("/", kPrefixFolder, "/"));
}

// It works only with its own loader, and so would break every program that has
// the tree on its library path.
bool IsCLibrary(const EntryList& entries) {
  return entries.Any([](const v1::FileEntry& entry) {
    return entry.facts().binary().soname() == "libc.so.6";
  }) && !entries.Any([](const v1::FileEntry& entry) {
    return !entry.facts().units().empty();
  });
}

// 0 for a folder, whose size is known once it is being read.
uint64_t SizeOnDisk(const Source& source) {
  const absl::StatusOr<FileInfo> info = ExamineTarget(source.path);
  return info.ok() && info->type == FileType::kRegular ? info->size : 0;
}

}  // namespace

absl::StatusOr<Files> Reading::Read(absl::Span<const Source> given) {
  const std::vector<Source> sources = Expand(given);
  has_several_ = sources.size() > 1;
  uint64_t before = 0;
  uint64_t after = 0;
  for (const Source& source : sources) {
    // A mistyped name should not wait for gigabytes to be read.
    RETURN_IF_ERROR(ExamineTarget(source.path, "open").status());
    after += SizeOnDisk(source);
  }
  for (const Source& source : sources) {
    after -= std::min(after, SizeOnDisk(source));
    uint64_t own = 0;
    const Progress progress = [&](uint64_t done, uint64_t total) {
      own = total;
      if (progress_) progress_(before + done, before + total + after);
    };
    absl::StatusOr<Content> content = ReadOne(source.path, progress, 0);
    RETURN_IF_ERROR(has_several_ ? Annotate(content.status(), source.name)
                                 : content.status());
    RETURN_IF_ERROR(Take(*std::move(content), source.name));
    before += own;
  }
  return entries_.Finish();
}

std::vector<Source> Reading::Expand(absl::Span<const Source> given) {
  std::vector<Source> sources;
  for (const Source& source : given) {
    const std::optional<PackageFolder> folder = AsPackageFolder(source.path);
    if (!folder) {
      sources.push_back(source);
      continue;
    }
    for (const std::string& inner : folder->packages) {
      sources.push_back({source.path / inner, Path(source.name) / inner});
    }
    for (const std::string& inner : folder->other_files) {
      warnings_.Warn("NOT_A_PACKAGE", ValidUtf8(inner),
                     absl::StrCat(inner, " is left out, as ", source.name,
                                  " stands for the packages in it"));
    }
  }
  return sources;
}

absl::Status Reading::Take(Content content, const std::string& name) {
  if (has_several_ && IsCLibrary(content.entries)) {
    warnings_.Warn("LEFT_OUT_C_LIBRARY", "",
                   name +
                       " is left out: it is the C library, of which each "
                       "host must use its own");
    return absl::OkStatus();
  }
  const uint64_t size = content.entries.Size();
  if (!content.version.empty() &&
      std::tie(size, content.version) >
          std::tie(package_size_, package_version_)) {
    package_size_ = size;
    package_version_ = content.version;
  }
  std::ranges::move(content.archives, std::back_inserter(archives_));
  return entries_.Absorb(std::move(content.entries), name);
}

absl::StatusOr<Reading::Content> Reading::ReadOne(const Path& path,
                                                  const Progress& progress,
                                                  int depth) {
  // Its inner archive must outlive the collector's work on it.
  Packaging packaging;
  std::optional<Collector> collector(std::in_place, sink_, screen_);
  std::set<std::string> folders_with_files;
  const auto collect = [&](const Member& one) { return collector->Add(one); };
  const auto is_version_control = [&](const std::string& name) {
    return !screen_.VersionControlOf(name, /*is_folder=*/true).empty();
  };
  const auto is_passed_over = [&](const std::string& name) {
    return is_version_control(name) || IsInOwnFolder(name);
  };
  const auto sort = [&](const Member& member) {
    if (IsInOwnFolder(member.name)) return absl::OkStatus();
    if (member.kind == MemberKind::kFile) {
      folders_with_files.emplace(FolderOf(member.name));
    }
    return is_version_control(member.name) ? collect(member)
                                           : packaging.Sort(member, collect);
  };
  ASSIGN_OR_RETURN(std::string version,
                   ReadMembers(path, progress, is_passed_over, sort));
  const std::optional<Member>& inner = packaging.held();
  const std::string of_conda = packaging.CondaVersion();
  // Beside others, an archive with no code has its use, such as its headers.
  const bool may_be_wrapper =
      !has_several_ || !of_conda.empty() ||
      (!IsNamedAsPackage(path.string()) && folders_with_files.size() == 1);
  bool unwraps = packaging.archives().size() == 1 && may_be_wrapper &&
                 depth < kMaxArchiveNesting;
  if (unwraps) {
    ASSIGN_OR_RETURN(const bool holds_code, collector->HoldsCode());
    unwraps = !holds_code;
  }
  if (!unwraps) {
    if (inner) RETURN_IF_ERROR(collector->Add(*inner));
    ASSIGN_OR_RETURN(EntryList entries, collector->Finish());
    return Content{std::move(entries), version, packaging.archives()};
  }
  collector.reset();
  const std::string& name = packaging.archives()[0];
  if (of_conda.empty()) {
    warnings_.Warn("INNER_ARCHIVE", name,
                   name +
                       " is read in place of the archive or folder around "
                       "it, whose other files are left out");
  } else {
    version = of_conda;
  }
  absl::StatusOr<Content> content =
      ReadOne(inner->on_disk, progress, depth + 1);
  RETURN_IF_ERROR(Annotate(content.status(), "in " + Printable(inner->name)));
  if (content->version.empty()) content->version = version;
  return content;
}

std::vector<v1::Problem> Reading::Omissions() const {
  std::vector<v1::Problem> problems = warnings_.List();
  std::ranges::move(entries_.Omissions(), std::back_inserter(problems));
  return problems;
}

}  // namespace gfxdepot::artifact
