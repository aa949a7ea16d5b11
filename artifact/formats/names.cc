#include "artifact/formats/names.h"

#include <re2/re2.h>

#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace gfxdepot::artifact {

absl::string_view FolderOf(absl::string_view path) {
  const size_t slash = path.rfind('/');
  return path.substr(0, slash == absl::string_view::npos ? 0 : slash);
}

absl::string_view NameOf(absl::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

std::string JoinPath(absl::string_view folder, absl::string_view name) {
  return absl::StrCat(folder, folder.empty() ? "" : "/", name);
}

std::optional<gpu::Target> ParseTarget(absl::string_view text) {
  constexpr size_t kMostRemembered = 1024;
  thread_local absl::flat_hash_map<std::string, std::optional<gpu::Target>>
      known;
  if (known.size() > kMostRemembered) known.clear();
  const auto [entry, is_new] = known.try_emplace(text);
  if (is_new) {
    absl::StatusOr<gpu::Target> target = gpu::Target::Parse(text);
    if (target.ok()) entry->second = *std::move(target);
  }
  return entry->second;
}

std::vector<gpu::Target> TargetsInName(absl::string_view path) {
  const std::string name = absl::AsciiStrToLower(NameOf(path));
  std::vector<gpu::Target> targets;
  const size_t first = name.find("gfx");
  if (first == std::string::npos) return targets;
  // The letter before decides whether a word starts there.
  absl::string_view rest = absl::string_view(name).substr(first - (first > 0));
  while (std::optional<gpu::Target> target = gpu::ConsumeTarget(rest)) {
    targets.push_back(*std::move(target));
  }
  return targets;
}

Role RoleOf(absl::string_view path) {
  const absl::string_view name = NameOf(path);
  const bool is_code = absl::EndsWithIgnoreCase(name, ".co") ||
                       absl::EndsWithIgnoreCase(name, ".hsaco");
  if (!absl::StartsWithIgnoreCase(name, "TensileLibrary")) {
    return is_code && absl::StartsWithIgnoreCase(name, "Kernels.so")
               ? Role::kCode
               : Role::kNone;
  }
  if (is_code) return Role::kCode;
  const std::string stem = StemOf(name);
  if (stem.size() == name.size()) return Role::kNone;
  absl::string_view rest = absl::StripPrefix(stem, "tensilelibrary");
  if (rest.empty()) return Role::kIndex;
  if (!absl::ConsumePrefix(&rest, "_")) return Role::kNone;
  absl::ConsumePrefix(&rest, "lazy_");
  return absl::StartsWith(rest, "gfx") && ParseTarget(rest) ? Role::kIndex
                                                            : Role::kShard;
}

bool IsYaml(absl::string_view path) {
  return absl::EndsWithIgnoreCase(path, ".yaml");
}

std::string StemOf(absl::string_view path) {
  std::string name = absl::AsciiStrToLower(NameOf(path));
  for (const absl::string_view end :
       {".dat", ".dat.zlib", ".yaml", ".co", ".hsaco"}) {
    if (absl::EndsWith(name, end)) {
      return name.substr(0, name.size() - end.size());
    }
  }
  return name;
}

bool IsSharedLibraryName(absl::string_view name) {
  static const RE2& form = *new RE2(R"(lib\w+\.so(\.\d+)*|\w+\.dll)");
  return RE2::FullMatch(absl::AsciiStrToLower(name), form);
}

bool IsNamedAsOfRocm(absl::string_view name) {
  static const RE2& start =
      *new RE2("(?i)^(lib)?(amd|hip|hsa|miopen|rccl|roc)");
  return RE2::PartialMatch({name.data(), name.size()}, start);
}

std::string LibraryNameOf(absl::string_view path) {
  // Wheels add eight hex digits to the names of the libraries that they carry.
  static const RE2& parts =
      *new RE2(R"(^(?:lib)?([a-z0-9][a-z0-9_+-]{0,63}?)(?:-[0-9a-f]{8})?)"
               R"((?:[^a-z0-9_+-]|$))");
  std::string name = "library";
  RE2::PartialMatch(absl::AsciiStrToLower(NameOf(path)), parts, &name);
  return name;
}

absl::string_view BinaryOfKpackUnit(absl::string_view name) {
  return name.substr(0, name.rfind('#'));
}

}  // namespace gfxdepot::artifact
