#include "agent/host/loading.h"

#include <algorithm>
#include <set>
#include <string>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "agent/host/runtimes.h"
#include "artifact/formats/names.h"
#include "base/status.h"
#include "kernels/protocol.h"

namespace gfxdepot::agent {
namespace {

namespace protocol = kernels::protocol;

using Results = std::vector<v1::ValidationResult>;

// Results travel in every report of the host.
constexpr size_t kMostNotes = 8;

bool Passed(const v1::ValidationResult& result) {
  return result.outcome() == v1::OUTCOME_PASSED;
}

absl::StatusOr<v1::ValidationResult> Load(const StagedTree& tree,
                                          const std::string& file,
                                          CheckerOptions options) {
  const Path folder = RealOrSame(tree.folder);
  const v1::RuntimeNeeds& needs = tree.artifact.needs();
  const bool bundles_hip = !needs.bundled_hip_path().empty();
  options.needed_paths.push_back(folder / file);
  ASSIGN_OR_RETURN(
      CheckerRun run,
      RunChecker({protocol::kLoad, CheckerArgument(protocol::kLibraryKey,
                                                   (folder / file).string())},
                 bundles_hip ? std::vector<std::string>()
                             : InstalledRuntimes(HipMajorOf(needs),
                                                 options.environment)[0],
                 options));
  // The GPU has passed, so the advice is about the library.
  run.depth = v1::DEPTH_DEVICE;
  return Judge(run, {.folder = folder, .bundles_hip = bundles_hip});
}

// Whether a program that links the library may still load it. Such a program
// gets its thread storage at the start, and may supply symbols itself.
bool MayLoadInProgram(const std::string& file,
                      const v1::ValidationResult& failure) {
  return failure.outcome() == v1::OUTCOME_NO_CODE ||
         absl::StrContains(failure.evidence(), "static TLS") ||
         (absl::StrContains(failure.evidence(), "undefined symbol") &&
          !artifact::IsNamedAsOfRocm(artifact::NameOf(file)));
}

std::string Complaint(const std::string& file,
                      const v1::ValidationResult& failure) {
  absl::string_view why = failure.evidence();
  absl::ConsumePrefix(&why, absl::StrCat(protocol::kLoadStep, ": "));
  return absl::StrCat(file, " cannot load: ", why);
}

// The file of the library that a result is about.
std::string FileOf(const v1::ValidationResult& result, const StagedTree& tree) {
  const auto& libraries = tree.artifact.libraries();
  const auto library =
      std::ranges::find(libraries, result.library(), &v1::Library::name);
  return library == libraries.end() ? "" : library->binary_path();
}

// A device keeps them if it has nothing else.
void DropUnloadablePlugIns(const StagedTree& tree, Results& results) {
  const Results all = results;
  std::erase_if(results, [&](const v1::ValidationResult& result) {
    return result.outcome() == v1::OUTCOME_MISSING_DEPENDENCY &&
           result.evidence().starts_with(protocol::kLoadStep) &&
           absl::c_linear_search(tree.optional_files, FileOf(result, tree)) &&
           absl::c_any_of(all, [&](const v1::ValidationResult& other) {
             return other.pci_address() == result.pci_address() &&
                    Passed(other);
           });
  });
}

void FailOnEachDevice(const std::string& file, v1::ValidationResult failure,
                      Results& results) {
  failure.set_library(artifact::LibraryNameOf(file));
  failure.set_evidence(Complaint(file, failure));
  std::set<std::string> devices;
  for (const v1::ValidationResult& passed : Results(results)) {
    if (!Passed(passed) ||
        !devices.insert(passed.pci_address() + passed.processor()).second) {
      continue;
    }
    v1::ValidationResult& result = results.emplace_back(failure);
    result.set_processor(passed.processor());
    result.set_pci_address(passed.pci_address());
    result.set_artifact_id(passed.artifact_id());
    result.set_version(passed.version());
    result.set_hip_version(passed.hip_version());
    result.set_proof_version(passed.proof_version());
    *result.mutable_create_time() = passed.create_time();
  }
}

}  // namespace

absl::Status LoadOtherLibraries(const StagedTree& tree,
                                const CheckerOptions& options,
                                Results& results) {
  DropUnloadablePlugIns(tree, results);
  const size_t first = absl::c_find_if(results, Passed) - results.begin();
  if (first == results.size()) return absl::OkStatus();
  std::set<std::string> judged;
  for (const auto& result : results) judged.insert(FileOf(result, tree));
  size_t loaded = 0;
  std::vector<std::string> notes;
  for (const auto* files : {&tree.essential_files, &tree.optional_files}) {
    for (const std::string& file : *files) {
      if (judged.contains(file)) continue;
      ASSIGN_OR_RETURN(const auto result, Load(tree, file, options));
      if (Passed(result)) {
        ++loaded;
      } else if (files == &tree.optional_files ||
                 MayLoadInProgram(file, result)) {
        notes.push_back(Complaint(file, result) + ". That blocks nothing.");
      } else {
        FailOnEachDevice(file, result, results);
      }
    }
  }
  if (notes.size() > kMostNotes) {
    notes[kMostNotes] = absl::StrCat("Nor can ", notes.size() - kMostNotes,
                                     " more of the plug-ins.");
    notes.resize(kMostNotes + 1);
  }
  results[first].mutable_notes()->Add(notes.begin(), notes.end());
  if (loaded > 0) {
    absl::StrAppend(results[first].mutable_evidence(), "; ", loaded,
                    " more of the tree's libraries loaded");
  }
  return absl::OkStatus();
}

}  // namespace gfxdepot::agent
