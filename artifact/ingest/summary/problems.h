#ifndef GFXDEPOT_ARTIFACT_INGEST_SUMMARY_PROBLEMS_H_
#define GFXDEPOT_ARTIFACT_INGEST_SUMMARY_PROBLEMS_H_

#include <map>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "proto/summary.pb.h"

namespace gfxdepot::artifact {

// What is wrong with an upload. A long run of one reason is cut short, so that
// a summary stays small.
class Problems {
 public:
  void Warn(absl::string_view reason, absl::string_view path,
            absl::string_view message);
  // `target` of `library` is left out, because `cause`.
  void Remove(absl::string_view reason, absl::string_view path,
              absl::string_view library, absl::string_view target,
              absl::string_view cause);

  // The worst first.
  std::vector<v1::Problem> List() const;

 private:
  void Add(v1::Problem problem);

  std::vector<v1::Problem> listed_;
  std::map<std::string, int> counts_;
};

v1::Problem FatalProblem(absl::string_view reason, absl::string_view message);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_INGEST_SUMMARY_PROBLEMS_H_
