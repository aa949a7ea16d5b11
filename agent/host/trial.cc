#include "agent/host/trial.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "artifact/formats/names.h"
#include "base/status.h"
#include "base/text.h"
#include "kernels/protocol.h"

namespace gfxdepot::agent {
namespace {

namespace protocol = kernels::protocol;

using Arguments = std::vector<std::string>;

// Unless it is 0, rocBLAS hands products to hipBLASLt on some processors.
constexpr char kHandOver[] = "ROCBLAS_USE_HIPBLASLT";

// How much a run says about why the device cannot be used. A runtime that
// loaded knows more than one that did not, and that more than an absent one.
enum class Use { kAbsent, kUnloadable, kRefused, kUsed };

Use UseOf(const CheckerRun& run, v1::Outcome outcome) {
  if (outcome == v1::OUTCOME_NO_RUNTIME) {
    return run.runtime_path.empty() ? Use::kAbsent : Use::kRefused;
  }
  return outcome == v1::OUTCOME_MISSING_DEPENDENCY &&
                 run.step == protocol::kStartStep && run.runtime_path.empty()
             ? Use::kUnloadable
             : Use::kUsed;
}

class Trial {
 public:
  Trial(const TrialRequest& request, const CheckerOptions& options)
      : request_(request), as_programs_(options), own_kernels_(options) {
    own_kernels_.environment[kHandOver] = "0";
  }

  absl::StatusOr<v1::ValidationResult> Run() && {
    RETURN_IF_ERROR(RunFirst());
    if (result_.outcome() == v1::OUTCOME_PASSED) {
      RETURN_IF_ERROR(RunHandedOver());
    }
    if (result_.outcome() == v1::OUTCOME_PASSED && first_.has_other_families) {
      RETURN_IF_ERROR(RunOtherFamilies());
    }
    CountCodeFiles(first_, result_);
    return std::move(result_);
  }

 private:
  absl::Status RunFirst() {
    std::optional<Use> best;
    for (const std::vector<std::string>& locations : request_.runtimes) {
      ASSIGN_OR_RETURN(CheckerRun run,
                       RunChecker(request_.arguments, locations, own_kernels_,
                                  request_.input));
      v1::ValidationResult result = Judge(run, request_.subject);
      const Use use = UseOf(run, result.outcome());
      if (use <= best) continue;
      best = use;
      first_ = std::move(run);
      result_ = std::move(result);
      locations_ = locations;
      if (use == Use::kUsed) break;
    }
    return absl::OkStatus();
  }

  absl::StatusOr<CheckerRun> RunOnly(const char* part, Arguments more,
                                     const CheckerOptions& options) const {
    more.push_back(CheckerArgument(protocol::kOnlyKey, part));
    more.insert(more.begin(), request_.arguments.begin(),
                request_.arguments.end());
    return RunChecker(more, locations_, options, request_.input);
  }

  // The first run made rocBLAS use its own kernels, and programs will not.
  absl::Status RunHandedOver() {
    const auto helper = std::ranges::find(
        first_.files, "hipblaslt",
        [](const auto& file) { return artifact::LibraryNameOf(file); });
    if (request_.subject.library.name() != "rocblas" ||
        first_.depth != v1::DEPTH_COMPUTED || helper == first_.files.end() ||
        ChangedEnvironment(as_programs_.environment)[kHandOver] == "0") {
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const CheckerRun run,
                     RunOnly(protocol::kGating, {}, as_programs_));
    const v1::ValidationResult handed = Judge(run, request_.subject);
    v1::Check& check = *result_.add_checks();
    check.set_name("with hipBLASLt");
    check.set_outcome(handed.outcome());
    if (handed.outcome() == v1::OUTCOME_PASSED) return absl::OkStatus();
    check.set_detail(handed.evidence());
    result_.set_outcome(handed.outcome());
    result_.set_evidence(absl::StrCat(
        "its own kernels are right, but not with ", ValidUtf8(*helper),
        " to hand the work to: ", handed.evidence()));
    result_.set_next_step(handed.next_step());
    if (JudgesArtifact(handed.outcome()) &&
        !IsWithin(*helper, request_.subject.folder)) {
      result_.set_outcome(v1::OUTCOME_MISSING_DEPENDENCY);
      result_.set_next_step(
          absl::StrCat("Sync a hipBLASLt that works on this GPU, or set ",
                       kHandOver, "=0 for gfxdepot and for programs."));
    }
    return absl::OkStatus();
  }

  // A failure ends its child, and the next one goes on with the next family.
  absl::Status RunOtherFamilies() {
    for (Arguments done;;) {
      ASSIGN_OR_RETURN(CheckerRun run,
                       RunOnly(protocol::kOthers, done, own_kernels_));
      const v1::ValidationResult others = Judge(run, request_.subject);
      result_.mutable_checks()->MergeFrom(others.checks());
      result_.mutable_skipped()->MergeFrom(others.skipped());
      first_.computed.merge(run.computed);
      // After a hang, the GPU is best left alone.
      if (others.outcome() == v1::OUTCOME_PASSED ||
          others.outcome() == v1::OUTCOME_TIMEOUT || run.families.empty()) {
        return absl::OkStatus();
      }
      for (const std::string& family : run.families) {
        done.push_back(CheckerArgument(protocol::kDoneKey, family));
      }
    }
  }

  const TrialRequest& request_;
  const CheckerOptions& as_programs_;
  CheckerOptions own_kernels_;
  // Of the runtime that was chosen.
  std::vector<std::string> locations_;
  CheckerRun first_;
  v1::ValidationResult result_;
};

}  // namespace

absl::StatusOr<v1::ValidationResult> RunTrial(const TrialRequest& request,
                                              const CheckerOptions& options) {
  return Trial(request, options).Run();
}

}  // namespace gfxdepot::agent
