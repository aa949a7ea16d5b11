#include "artifact/ingest/summary/problems.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "base/text.h"

namespace gfxdepot::artifact {
namespace {

constexpr int kMostOfOneReason = 50;

v1::Problem NewProblem(v1::Problem::Severity severity, absl::string_view reason,
                       absl::string_view path, absl::string_view message) {
  v1::Problem problem;
  problem.set_severity(severity);
  problem.set_reason(std::string(reason));
  problem.set_path(std::string(path));
  problem.set_message(ValidUtf8(message));
  return problem;
}

}  // namespace

void Problems::Warn(absl::string_view reason, absl::string_view path,
                    absl::string_view message) {
  Add(NewProblem(v1::Problem::WARNING, reason, path, message));
}

void Problems::Remove(absl::string_view reason, absl::string_view path,
                      absl::string_view library, absl::string_view target,
                      absl::string_view cause) {
  v1::Problem problem = NewProblem(
      v1::Problem::TARGET_REMOVED, reason, path,
      absl::StrCat(library, " is not usable on ", target, ": ", cause));
  problem.set_target(std::string(target));
  Add(std::move(problem));
}

void Problems::Add(v1::Problem problem) {
  if (++counts_[problem.reason()] <= kMostOfOneReason) {
    listed_.push_back(std::move(problem));
  }
}

std::vector<v1::Problem> Problems::List() const {
  std::vector<v1::Problem> list;
  for (const auto severity :
       {v1::Problem::TARGET_REMOVED, v1::Problem::WARNING}) {
    for (const v1::Problem& problem : listed_) {
      if (problem.severity() == severity) list.push_back(problem);
    }
  }
  for (const auto& [reason, count] : counts_) {
    if (count <= kMostOfOneReason) continue;
    list.push_back(NewProblem(
        v1::Problem::WARNING, reason, "",
        absl::StrCat(count - kMostOfOneReason, " more are not listed")));
  }
  return list;
}

v1::Problem FatalProblem(absl::string_view reason, absl::string_view message) {
  return NewProblem(v1::Problem::FATAL, reason, "", message);
}

}  // namespace gfxdepot::artifact
