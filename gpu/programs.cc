#include "gpu/programs.h"

#include <re2/re2.h>

#include "absl/strings/str_join.h"
#include "gpu/program_data.h"
#include "gpu/releases.h"
#include "gpu/tsv.h"

namespace gfxdepot::gpu {

const std::vector<KnownProgram>& KnownPrograms() {
  static const auto& programs = *new std::vector([] {
    std::vector<KnownProgram> all;
    for (const Cells& row : Rows(ProgramsTsv())) {
      all.push_back({.name = row.at(0),
                     .commands = List(row.at(1)),
                     .places = List(row.at(2)),
                     .tops = List(row.at(3)),
                     .beside = List(row.at(4)),
                     .opener = row.at(5) == "-" ? "" : row.at(5),
                     .plug_ins = List(row.at(6)),
                     .reads_only_plain_override = row.at(7) == "plain",
                     .admitted = List(row.at(8)),
                     .windows_places = List(row.at(9))});
    }
    return all;
  }());
  return programs;
}

bool MayBeOptional(const std::string& library) {
  static const RE2& optional = *new RE2(absl::StrJoin(
      Rows(OptionalCodeTsv()), "|",
      [](std::string* out, const Cells& row) { out->append(row.at(0)); }));
  return RE2::FullMatch(library, optional);
}

bool IsNeededOn(const Processor& seen, const std::string& library) {
  return !MayBeOptional(library) ||
         (library == "hipblaslt" && RocblasUsesHipblaslt(seen));
}

}  // namespace gfxdepot::gpu
