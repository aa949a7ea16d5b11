#include "artifact/ingest/ingest.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "artifact/formats/names.h"
#include "artifact/ingest/reading.h"
#include "artifact/ingest/summary/audience.h"
#include "artifact/ingest/summary/problems.h"
#include "artifact/ingest/summary/summarize.h"
#include "base/message.h"
#include "base/status.h"
#include "base/text.h"
#include "gpu/tables.h"

namespace gfxdepot::artifact {
namespace {

absl::StatusOr<std::set<gpu::Target>> CheckOptions(
    const IngestOptions& options) {
  static const RE2& release = *new RE2(R"(\d{1,2}\.\d{1,3}(\.\d{1,9})?)");
  if (!options.name.empty()) RETURN_IF_ERROR(CheckName(options.name));
  if (!options.version.empty()) RETURN_IF_ERROR(CheckVersion(options.version));
  if (!options.rocm_version.empty() &&
      !RE2::FullMatch(options.rocm_version, release)) {
    return absl::InvalidArgumentError(
        absl::StrCat("\"", Printable(options.rocm_version),
                     "\" is not a ROCm release; write it like 6.2 or 6.2.4"));
  }
  std::set<gpu::Target> expected;
  for (const std::string& list : options.expect_targets) {
    for (const absl::string_view text : absl::StrSplit(
             list, absl::ByAnyChar(",; \t\r\n"), absl::SkipEmpty())) {
      ASSIGN_OR_RETURN(gpu::Target target, gpu::Target::Parse(text));
      expected.insert(std::move(target));
    }
  }
  return expected;
}

struct BundleLabel {
  std::string name;
  std::string version;
};

// What a wheel, or Ollama's bundle, calls itself.
BundleLabel LabelOfBundle(const Files& files) {
  static const RE2& wheel = *new RE2(R"((\w+)-([^/-]+)\.dist-info)");
  BundleLabel label;
  for (const v1::FileEntry& entry : files) {
    if (entry.kind() != v1::FileEntry::FOLDER) continue;
    if (RE2::FullMatch(entry.path(), wheel, &label.name, &label.version)) break;
    if (entry.path() == "lib/ollama") label.name = "ollama";
  }
  absl::AsciiStrToLower(&label.name);
  return label;
}

std::string VersionOfBinary(const v1::ManifestData& data) {
  const v1::ArtifactSummary& summary = data.summary();
  const auto library =
      std::ranges::find_if(summary.libraries(), [&](const v1::Library& one) {
        return one.name() == summary.name() || summary.libraries_size() == 1;
      });
  const std::string& path = library != summary.libraries().end()
                                ? library->binary_path()
                                : summary.needs().bundled_hip_path();
  const v1::FileEntry* file = FileIndex(data.files()).Find(path);
  if (file == nullptr) return "";
  const v1::HostBinary& binary = file->facts().binary();
  for (const absl::string_view name :
       {NameOf(path), absl::string_view(binary.soname())}) {
    const size_t mark = name.find(".so.");
    if (mark != absl::string_view::npos) {
      return std::string(name.substr(mark + 4));
    }
  }
  return binary.file_version();
}

std::string FirstValid(std::initializer_list<std::string> candidates,
                       absl::Status (*check)(absl::string_view)) {
  return *std::ranges::find_if(
      candidates, [&](const std::string& text) { return check(text).ok(); });
}

void AddLabel(const IngestOptions& options, const std::string& package_version,
              v1::ManifestData& data) {
  v1::ArtifactSummary& summary = *data.mutable_summary();
  std::set<std::string> names;
  for (const v1::Library& library : summary.libraries()) {
    names.insert(library.name());
  }
  const BundleLabel bundle = LabelOfBundle(data.files());
  summary.set_name(
      FirstValid({options.name, names.size() == 1 ? *names.begin() : "",
                  bundle.name, "rocm"},
                 CheckName));
  summary.set_version(
      FirstValid({options.version, package_version, bundle.version,
                  VersionOfBinary(data), options.rocm_version, "0"},
                 CheckVersion));
  // A library's own bytes say which HIP it needs.
  if (summary.os().empty()) {
    summary.mutable_needs()->set_rocm_version(options.rocm_version);
  }
}

absl::Status CheckExpected(const std::set<gpu::Target>& expected,
                           const v1::ArtifactSummary& summary) {
  std::map<std::string, std::set<gpu::Target>> lacking;
  for (const v1::Library& library : summary.libraries()) {
    std::set<gpu::Target>& targets =
        lacking.try_emplace(library.name(), expected).first->second;
    for (const v1::TargetCode& code : library.targets()) {
      std::erase_if(targets, [&](const gpu::Target& target) {
        return gpu::Tables::Builtin().Loads(target, *ParseTarget(code.id()));
      });
    }
  }
  std::vector<std::string> faults;
  for (const auto& [name, targets] : lacking) {
    if (targets.empty()) continue;
    faults.push_back(
        absl::StrCat(name, " lacks ",
                     absl::StrJoin(targets, ", ", absl::StreamFormatter())));
  }
  if (faults.empty()) return absl::OkStatus();
  return WithReason(
      absl::DataLossError(absl::StrCat("expected targets are missing: ",
                                       absl::StrJoin(faults, "; "))),
      "UNMET_EXPECTED_TARGETS");
}

// For an upload in which no library was found: where one may yet be.
std::string WhereToLook(const Files& files,
                        absl::Span<const std::string> archives) {
  constexpr size_t kMostNamed = 5;
  if (!archives.empty()) {
    return ValidUtf8(
        absl::StrCat("it holds no AMD GPU code but may in its archives: ",
                     absl::StrJoin(archives.subspan(0, kMostNamed), ", "),
                     archives.size() > kMostNamed ? " and more" : "",
                     "; extract it and give those that you need"));
  }
  const v1::FileFacts& facts = files[0].facts();
  return files.size() == 1 && facts.has_binary() && !facts.binary().shared()
             ? "it is a program with no AMD GPU code; if it is an installer or "
               "extracts itself, extract it and give the folder"
             : "";
}

// Kernels alone may be for Windows, but not those that are named for a target's
// modes, which only GPUs under Linux have. What is stored is not checked again.
absl::Status CheckNames(const v1::ManifestData& data) {
  const std::string& os = data.summary().os();
  if (os == "linux") return absl::OkStatus();
  std::vector<std::string> paths = PathsOf(data.files());
  static const RE2& mode = *new RE2(":(xnack|sramecc)[+-]");
  std::erase_if(paths, [&](const std::string& path) {
    return os.empty() && RE2::PartialMatch(path, mode);
  });
  return CheckNamesOnWindows(paths);
}

// Fills in `data`. Whatever it has found stays there after a failure.
absl::Status Examine(absl::Span<const Source> sources,
                     const IngestOptions& options, Reading& reading,
                     v1::ManifestData& data) {
  ASSIGN_OR_RETURN(const auto expected, CheckOptions(options));
  ASSIGN_OR_RETURN(*data.mutable_files(), reading.Read(sources));
  if (data.files().empty()) {
    return WithReason(absl::DataLossError("it is empty: it holds no files"),
                      "EMPTY_ARCHIVE");
  }
  RETURN_IF_ERROR(CheckEntries(data.files()));
  AddGenericMembers(data);
  v1::ArtifactSummary& summary = *data.mutable_summary();
  ASSIGN_OR_RETURN(summary, Summarize(data));
  if (summary.libraries().empty()) {
    const std::string advice = WhereToLook(data.files(), reading.archives());
    if (!advice.empty()) summary.mutable_problems(0)->set_message(advice);
  }
  RETURN_IF_ERROR(CheckNames(data));
  AddAudiences(data);
  AddLabel(options, reading.package_version(), data);
  data.set_format_version(FormatFor(data));
  return CheckExpected(expected, summary);
}

}  // namespace

absl::StatusOr<Ingested> Ingest(absl::Span<const Source> sources,
                                const IngestOptions& options, PieceSink& sink) {
  ASSIGN_OR_RETURN(const Screen screen, Screen::Create(options.screen));
  Reading reading(options.progress, screen, sink);
  v1::ManifestData data;
  absl::Status status = Examine(sources, options, reading, data);
  RETURN_IF_ERROR(reading.sink_status());
  Ingested result{data.summary(), std::nullopt};
  if (status.ok() && CheckNoFatalProblem(result.summary).ok()) {
    std::string bytes = StableBytes(data);
    data = {};
    absl::StatusOr<Manifest> manifest = Manifest::Parse(std::move(bytes));
    if (manifest.ok()) result = {manifest->summary(), *manifest};
    status = manifest.status();
  }
  for (v1::Problem& omission : reading.Omissions()) {
    *result.summary.add_problems() = std::move(omission);
  }
  if (status.ok()) return result;
  if (!absl::IsDataLoss(status) && !absl::IsOutOfRange(status)) return status;
  auto& problems = *result.summary.mutable_problems();
  *problems.Add() = FatalProblem(ReasonOf(status), status.message());
  std::rotate(problems.pointer_begin(), problems.pointer_end() - 1,
              problems.pointer_end());
  return result;
}

}  // namespace gfxdepot::artifact
