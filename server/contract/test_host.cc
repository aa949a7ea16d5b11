#include "server/contract/test_host.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/message.h"
#include "policy/condition.h"
#include "policy/resolve.h"

namespace gfxdepot::server {
namespace {

constexpr char kName[] = "rocblas";

}  // namespace

policy::RootPlan TestHost::Plan() const {
  policy::RootFacts root = {.profile = report.profile(),
                            .skips_validation = report.skips_validation()};
  if (current) {
    root.installed[kName] = {std::make_shared<v1::ArtifactSummary>(*current),
                             {processor()}};
  }
  if (held) root.held.insert(kName);
  for (const v1::ValidationResult& result : report.results()) {
    if (!policy::IsFailure(result.outcome())) continue;
    root.NoteFailure(result.artifact_id(), result.processor(),
                     result.subject());
  }
  const auto tables =
      policy::TablesFor(policy::RulesFor(report.trust(), offer.rules()));
  return policy::PlanRoot(root, policy::ShortlistOf(offer), *tables).value();
}

v1::Choice TestHost::Choice() const {
  const v1::Resolution resolution = Plan().resolution;
  return resolution.choices().empty() ? v1::Choice() : resolution.choices(0);
}

void TestHost::Try(const v1::Choice& choice, v1::Outcome outcome,
                   absl::Time now, v1::Subject subject) {
  const std::string& id = choice.artifact_id();
  if (!report.skips_validation()) {
    auto& results = *report.mutable_results();
    const auto old = std::ranges::find_if(results, [&](const auto& one) {
      return one.artifact_id() == id && one.subject() == subject;
    });
    v1::ValidationResult& result = old == results.end() ? *results.Add() : *old;
    result.set_artifact_id(id);
    result.set_library(kName);
    result.set_processor(processor());
    result.set_outcome(outcome);
    result.set_subject(subject);
    *result.mutable_create_time() = ToTimestamp(now);
    if (outcome != v1::OUTCOME_PASSED) return;
  }
  if (current && current->id() == id) return;
  for (const v1::Candidate& candidate : offer.candidates()) {
    if (candidate.artifact().id() != id) continue;
    previous = std::exchange(current, candidate.artifact());
  }
  ReportInstallation();
}

void TestHost::KeepToBlocks() {
  const policy::RootPlan plan = Plan();
  if (plan.released.contains(kName)) held = false;
  if (plan.retired.contains(kName)) {
    previous = std::exchange(current, std::nullopt);
  }
  ReportInstallation();
}

bool TestHost::RollBack() {
  if (held || !previous) return false;
  std::swap(current, previous);
  held = true;
  ReportInstallation();
  return true;
}

void TestHost::Release() {
  held = false;
  ReportInstallation();
}

void TestHost::Wipe() {
  current = previous = std::nullopt;
  report.clear_results();
  last.Clear();
  Release();
}

void TestHost::ReportInstallation() {
  report.clear_installations();
  if (!current) return;
  v1::Installation& installed = *report.add_installations();
  installed.set_name(kName);
  installed.set_artifact_id(current->id());
  installed.set_version(current->version());
  installed.set_proven(!report.skips_validation());
  installed.set_held(held);
  installed.add_processors(processor());
}

}  // namespace gfxdepot::server
