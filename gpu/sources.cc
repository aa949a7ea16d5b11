#include "gpu/sources.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "gpu/data.h"
#include "gpu/tsv.h"

namespace gfxdepot::gpu {
namespace {

enum Column { kProject, kLibraries, kOs, kHip, kProcessors, kAdvice };

bool Names(const std::string& cell, const std::string& item) {
  return cell == "*" || std::ranges::count(List(cell), item) > 0;
}

// As far as both say: "6" may be "6.4", but "7.1" is not "7.15".
bool SuitsHip(const std::string& cell, const std::string& hip) {
  return cell == "*" || hip.empty() ||
         std::ranges::any_of(List(cell), [&](const std::string& suited) {
           return absl::StartsWith(hip + ".", suited + ".") ||
                  absl::StartsWith(suited, hip + ".");
         });
}

}  // namespace

std::vector<std::string> WhereToGet(const Lack& lack) {
  static const auto& rows = *new std::vector(Rows(SourcesTsv()));
  const std::string library = absl::AsciiStrToLower(lack.library);
  std::set<std::string> projects;
  std::vector<std::string> sentences;
  for (const Cells& row : rows) {
    if (Names(row.at(kLibraries), library) && Names(row.at(kOs), lack.os) &&
        SuitsHip(row.at(kHip), lack.hip_version) &&
        Names(row.at(kProcessors), lack.processor.name()) &&
        projects.insert(row.at(kProject)).second) {
      sentences.push_back(absl::StrReplaceAll(
          row.at(kAdvice),
          {{"{gpu}", lack.processor.name()}, {"{library}", lack.library}}));
    }
  }
  return sentences;
}

}  // namespace gfxdepot::gpu
