#include "gpu/program_releases.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "gpu/data.h"
#include "gpu/releases.h"
#include "gpu/tsv.h"

namespace gfxdepot::gpu {
namespace {

std::vector<Cells> WithRepeatsFilledIn(std::vector<Cells> rows) {
  for (size_t row = 1; row < rows.size(); ++row) {
    for (size_t cell = 0; cell < rows[row].size(); ++cell) {
      if (rows[row][cell] == "=") rows[row][cell] = rows[row - 1].at(cell);
    }
  }
  return rows;
}

std::string Text(const std::string& cell) { return cell == "-" ? "" : cell; }

int HipMajorOf(const ProgramRelease& release) {
  return HipOfRocm(release.rocm_version).major();
}

}  // namespace

std::string ProgramRelease::Label() const {
  if (first.empty()) return title;
  return absl::StrCat(title, " ", first, last.empty() ? " and later" : " to ",
                      last);
}

bool ProgramRelease::Loads(absl::string_view library) const {
  const auto names = [&](const std::string& name) {
    return name == "*" || name == library;
  };
  return std::ranges::any_of(needs, names) || std::ranges::any_of(takes, names);
}

std::vector<ProgramRelease> ReleasesOf(absl::string_view program,
                                       absl::string_view os) {
  static const auto& rows =
      *new std::vector(WithRepeatsFilledIn(Rows(ProgramReleasesTsv())));
  std::vector<ProgramRelease> releases;
  for (const Cells& row : rows) {
    if (row.at(0) != program || row.at(2) != os) continue;
    releases.push_back({.title = row.at(1),
                        .os = row.at(2),
                        .first = Text(row.at(3)),
                        .last = Text(row.at(4)),
                        .rocm_version = Text(row.at(5)),
                        .home = row.at(6),
                        .folder = row.at(7),
                        .needs = List(row.at(8)),
                        .takes = List(row.at(9)),
                        .ships = List(row.at(10)),
                        .engine = Text(row.at(11)),
                        .engine_targets = List(row.at(12)),
                        .integrated_setting = Text(row.at(13))});
  }
  std::ranges::reverse(releases);
  return releases;
}

std::optional<ProgramRelease> ReleasesForHip(absl::string_view program,
                                             absl::string_view os,
                                             int hip_major) {
  const std::vector<ProgramRelease> releases = ReleasesOf(program, os);
  auto older =
      std::ranges::min_element(releases, {}, [&](const ProgramRelease& one) {
        return std::abs(HipMajorOf(one) - hip_major);
      });
  if (older == releases.end()) return std::nullopt;
  ProgramRelease run = *older;
  for (; older != releases.end() && older->folder == run.folder &&
         HipMajorOf(*older) == HipMajorOf(run);
       ++older) {
    run.first = older->first;
  }
  return run;
}

}  // namespace gfxdepot::gpu
