#include "agent/host/validate.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "agent/host/advice.h"
#include "agent/host/library_code.h"
#include "agent/host/loading.h"
#include "agent/host/platform.h"
#include "agent/host/runtimes.h"
#include "agent/host/shallow_tree.h"
#include "agent/host/trial.h"
#include "base/status.h"
#include "base/text.h"
#include "gpu/tables.h"
#include "kernels/protocol.h"
#include "policy/condition.h"

namespace gfxdepot::agent {
namespace {

namespace protocol = kernels::protocol;

using Arguments = std::vector<std::string>;

v1::ValidationResult NotRun(v1::Outcome outcome, const std::string& evidence,
                            const std::string& next_step) {
  v1::ValidationResult result;
  result.set_outcome(outcome);
  result.set_evidence(evidence);
  result.set_next_step(next_step);
  return result;
}

void Label(const v1::Device& device, v1::ValidationResult& result) {
  result.set_processor(device.processor());
  result.set_pci_address(device.pci_address());
  result.set_proof_version(kProofVersion);
  result.mutable_create_time()->set_seconds(absl::ToUnixSeconds(absl::Now()));
}

// `earlier` are the devices that HIP lists before this one.
Arguments Select(const v1::Device& device,
                 absl::Span<const v1::Device> earlier) {
  const auto partition =
      std::ranges::count_if(earlier, [&](const v1::Device& other) {
        return device.pci_address().empty()
                   ? other.processor() == device.processor()
                   : PciSlotOf(other.pci_address()) ==
                         PciSlotOf(device.pci_address());
      });
  return {protocol::kValidate,
          CheckerArgument(protocol::kAddressKey, device.pci_address()),
          CheckerArgument(protocol::kPartitionKey, absl::StrCat(partition))};
}

// Code that a device cannot decode may hang the whole host, and a child process
// does not contain that.
std::optional<v1::ValidationResult> RefuseToRun(const v1::Device& device) {
  if (!device.unusable_reason().empty()) {
    return NotRun(v1::OUTCOME_NO_RUNTIME, device.unusable_reason(),
                  "Run `gfxdepot doctor`.");
  }
  const auto truly = gpu::Processor::Parse(device.processor());
  const auto shown = gpu::Target::Parse(device.reported_target());
  const gpu::Tables& tables = gpu::Tables::Builtin();
  if (!truly.ok() || !shown.ok() || *truly == shown->processor()) return {};
  const gpu::Substitution rule = tables.Judge(*truly, shown->processor());
  if (rule.verdict != gpu::Substitution::Verdict::kNever) return {};
  return NotRun(v1::OUTCOME_NO_CODE,
                absl::StrCat("an override asks for ", shown->processor().name(),
                             " code, which was not run: ", rule.reason),
                "Unset HSA_OVERRIDE_GFX_VERSION.");
}

void AddLibrary(const CheckedLibrary& subject, const StagedTree& tree,
                const EnvironmentChanges& environment, Arguments& arguments) {
  const v1::Library& library = subject.library;
  const v1::RuntimeNeeds& needs = tree.artifact.needs();
  const auto own = tree.host_libraries.find(library.name());
  const bool has_binary = !library.binary_path().empty();
  arguments.push_back(
      has_binary
          ? CheckerArgument(protocol::kLibraryKey,
                            (subject.folder / library.binary_path()).string())
          : CheckerArgument(
                protocol::kHostLibraryKey,
                own != tree.host_libraries.end()
                    ? own->second.string()
                    : HostLibraryFor(library.name(), needs, environment)));
  const gpu::KnownLibrary* known = gpu::FindKnownLibrary(library.name());
  // Before ROCm 6, hipBLASLt numbered its types in another way.
  if (known != nullptr &&
      (known->name != "hipblaslt" || HipMajorOf(needs) != 5)) {
    arguments.push_back(CheckerArgument(protocol::kInterfaceKey, known->check));
  }
}

// A library that cannot read its kernels fails as if they were bad.
void AddNeededPaths(const CheckedLibrary& subject, std::vector<Path>& paths) {
  const v1::Library& library = subject.library;
  const Path kernels = subject.folder / library.kernels_path();
  paths.insert(paths.end(), {subject.folder,
                             subject.folder / library.binary_path(), kernels});
  if (library.kernels_path().empty() && !library.binary_path().empty()) return;
  WalkFolder(kernels, [&](const std::string& inner, const FileInfo&) {
    paths.push_back(kernels / inner);
    return true;
  });
}

// hipBLASLt takes its variable for one processor's folder, and looks no
// further.
std::optional<v1::ValidationResult> RefuseOthersKernels(
    const v1::Library& library, const v1::DeviceFit& fit,
    const EnvironmentChanges& environment) {
  const gpu::KnownLibrary* known = gpu::FindKnownLibrary(library.name());
  if (known == nullptr || !environment.contains(known->kernels_variable)) {
    return std::nullopt;
  }
  const Path named = environment.at(known->kernels_variable).value_or("");
  const auto target = gpu::Target::Parse(named.filename().string());
  if (!target.ok() || target->processor().name() == fit.effective_processor() ||
      !IsFolder(named.parent_path() / fit.effective_processor())) {
    return std::nullopt;
  }
  return NotRun(
      v1::OUTCOME_MISSING_DEPENDENCY,
      absl::StrCat(known->kernels_variable,
                   " can name one processor's folder, and names that of ",
                   target->processor().name()),
      "Use a build that has the library with these kernels beside it, "
      "or one whose kernels are in one folder.");
}

v1::ValidationResult Unlisted(const absl::Status& failure) {
  const std::string why = ValidUtf8(failure.message());
  if (absl::IsDataLoss(failure) || absl::IsOutOfRange(failure)) {
    return NotRun(v1::OUTCOME_NO_CODE, "a kpack archive cannot be read: " + why,
                  "Use another build of the library.");
  }
  return NotRun(v1::OUTCOME_NO_SPACE,
                "the code in its kpack archives cannot be unpacked: " + why,
                absl::StrCat("Set ", kAdvice.temporary_place,
                             " to a folder that has room for it."));
}

absl::StatusOr<v1::ValidationResult> CheckLibrary(
    Arguments arguments, const StagedTree& tree, const v1::Library& library,
    const v1::DeviceFit& fit, const CheckerOptions& options) {
  if (!tree.artifact.os().empty() && !IsNative(tree.artifact.os())) {
    return NotRun(v1::OUTCOME_NO_RUNTIME,
                  absl::StrCat("a ", SystemTitle(tree.artifact.os()),
                               " library cannot be run from ",
                               SystemTitle(kThisSystem.name)),
                  "Install it with --no-validate.");
  }
  if (auto refusal = RefuseOthersKernels(library, fit, tree.environment)) {
    return *std::move(refusal);
  }
  const v1::RuntimeNeeds& needs = tree.artifact.needs();
  const absl::StatusOr<Path> folder = RealPath(tree.folder);
  if (!folder.ok()) {
    const absl::string_view why = folder.status().message();
    return NotRun(
        v1::OUTCOME_MISSING_DEPENDENCY,
        absl::StrCat("the staged files are gone", why.substr(why.rfind(": "))),
        "Sync again.");
  }
  const CheckedLibrary subject = {
      *folder, library, !needs.bundled_hip_path().empty(), tree.archives};
  arguments.push_back(
      CheckerArgument(protocol::kProcessorKey, fit.effective_processor()));
  AddLibrary(subject, tree, options.environment, arguments);
  const Path hip = subject.bundles_hip
                       ? subject.folder / needs.bundled_hip_path()
                       : tree.hip;
  const Runtimes runtimes =
      hip.empty() ? InstalledRuntimes(HipMajorOf(needs), options.environment)
                  : Runtimes{{hip.string()}};
  CheckerOptions with_files = options;
  AddNeededPaths(subject, with_files.needed_paths);
  absl::StatusOr<CheckerInput> input = ListCode(
      subject, fit, !tree.archives && tree.artifact.libraries_size() == 1);
  if (!input.ok()) return Unlisted(input.status());
  return RunTrial({arguments, runtimes, subject, *std::move(input)},
                  with_files);
}

// The libraries that have code for the device at `index`, and how it fits.
std::vector<std::pair<v1::Library, v1::DeviceFit>> LibrariesFor(
    const StagedTree& tree, int index) {
  const v1::Choice& choice = tree.choice;
  const auto& libraries = tree.artifact.libraries();
  std::vector<std::pair<v1::Library, v1::DeviceFit>> covered;
  // A choice passes over the libraries that have no code at all.
  auto next = choice.libraries().begin();
  for (const v1::Library& library : libraries) {
    const auto* fits = &choice.devices();
    if (!choice.libraries().empty()) {
      if (next == choice.libraries().end() || next->name() != library.name()) {
        continue;
      }
      fits = &next++->devices();
    }
    if (index < fits->size() && !(*fits)[index].code_target().empty()) {
      covered.emplace_back(library, (*fits)[index]);
    }
  }
  return covered;
}

// Whether a failure before the library's turn is the GPU's own. A HIP that the
// artifact brings, or an override, may be to blame instead, so the GPU is then
// tried without them.
absl::StatusOr<bool> IsGpusFault(const v1::ValidationResult& result,
                                 const StagedTree& tree, int index,
                                 absl::Span<const v1::Device> devices,
                                 const CheckerOptions& options) {
  if (!policy::IsFailure(result.outcome()) ||
      result.outcome() == v1::OUTCOME_NO_CODE ||
      result.depth() != v1::DEPTH_UNSPECIFIED) {
    return false;
  }
  const bool needs_no_second_run =
      result.outcome() == v1::OUTCOME_WRONG_RESULT ||
      (kDriver.resets_add_up && MayHaveResetGpu(result));
  if (needs_no_second_run && tree.artifact.needs().bundled_hip_path().empty() &&
      tree.choice.devices(index).fit() != v1::FIT_SUBSTITUTE) {
    return true;
  }
  const CheckerOptions plain = WithoutSteering(options);
  ASSIGN_OR_RETURN(const v1::ValidationResult alone,
                   RunTrial({Select(devices[index], devices.first(index)),
                             InstalledRuntimes(0, plain.environment)},
                            plain));
  return policy::IsFailure(alone.outcome()) &&
         alone.outcome() != v1::OUTCOME_NO_CODE;
}

}  // namespace

absl::StatusOr<std::vector<v1::ValidationResult>> ValidateDevices(
    absl::Span<const v1::Device> devices, const CheckerOptions& options) {
  std::vector<v1::ValidationResult> results;
  std::vector<v1::Device> earlier;
  for (const v1::Device& device : devices) {
    std::optional<v1::ValidationResult> result = RefuseToRun(device);
    if (!result) {
      Arguments arguments = Select(device, earlier);
      arguments.push_back(CheckerArgument(protocol::kCapabilitiesKey, "1"));
      ASSIGN_OR_RETURN(
          result,
          RunTrial({arguments, InstalledRuntimes(0, options.environment)},
                   options));
    }
    Label(device, results.emplace_back(*std::move(result)));
    earlier.push_back(device);
  }
  return results;
}

absl::StatusOr<std::vector<v1::ValidationResult>> ValidateTree(
    absl::Span<const v1::Device> devices, const StagedTree& staged,
    const CheckerOptions& options) {
  // A library lies deeper while it is staged than it will in a program.
  const ShallowTree shallow(staged);
  const StagedTree& tree = shallow.tree();
  const std::string trouble =
      staged.host_libraries.empty() ? TroubleWithPath(staged.folder, {}) : "";
  CheckerOptions as_applications = WithoutSteering(options);
  for (const auto& [name, value] : tree.environment) {
    as_applications.environment[name] = value;
  }
  std::vector<v1::ValidationResult> results;
  std::vector<v1::Device> earlier;
  for (int index = 0; index < std::ssize(devices); ++index) {
    const v1::Device& device = devices[index];
    const size_t first = results.size();
    // A child for each library, so that a crash is laid at the right door.
    for (const auto& [library, fit] : LibrariesFor(tree, index)) {
      Arguments arguments = Select(device, earlier);
      if (results.size() == first) {
        arguments.push_back(CheckerArgument(protocol::kCapabilitiesKey, "1"));
      }
      v1::ValidationResult result;
      if (results.size() > first &&
          results.back().subject() == v1::SUBJECT_OWN_KERNELS) {
        result = results.back();
      } else {
        ASSIGN_OR_RETURN(result, CheckLibrary(arguments, tree, library, fit,
                                              as_applications));
        ASSIGN_OR_RETURN(const bool own,
                         IsGpusFault(result, tree, index, devices, options));
        if (own) result.set_subject(v1::SUBJECT_OWN_KERNELS);
      }
      if (!trouble.empty() && !library.kernels_path().empty()) {
        result.add_notes(trouble);
      }
      result.set_artifact_id(tree.choice.artifact_id());
      result.set_version(tree.artifact.version());
      result.set_library(library.name());
      Label(device, results.emplace_back(std::move(result)));
    }
    if (index < tree.choice.devices_size() &&
        !tree.choice.devices(index).effective_processor().empty()) {
      earlier.push_back(device);
    }
  }
  RETURN_IF_ERROR(LoadOtherLibraries(tree, as_applications, results));
  return results;
}

}  // namespace gfxdepot::agent
