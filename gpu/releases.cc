#include "gpu/releases.h"

#include <re2/re2.h>

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/version.h"
#include "gpu/data.h"
#include "gpu/tsv.h"

namespace gfxdepot::gpu {
namespace {

// The last major version that ROCm and HIP have in common.
constexpr int kLastCommonMajor = 7;

std::string MajorOf(const std::string& version) {
  return version.substr(0, version.find('.'));
}

}  // namespace

int HipRelease::major() const {
  int number = 0;
  return absl::SimpleAtoi(MajorOf(version), &number) ? number : 0;
}

HipRelease HipOfRocm(absl::string_view rocm_version) {
  static const auto& rows = *new std::vector(Rows(ReleasesTsv()));
  static const RE2 kStart(R"(^((\d{1,4})(?:\.\d+)?))");
  std::string release;
  int major = 0;
  const std::string text(rocm_version);
  if (!RE2::PartialMatch(text, kStart, &release, &major)) return {text};
  for (const Cells& row : rows) {
    if (row.at(0) == release) return {row.at(1)};
  }
  if (major <= kLastCommonMajor) return {text};
  for (const Cells& row : rows) {
    if (MajorOf(row.at(0)) == release) return {MajorOf(row.at(1))};
  }
  // A number that ROCm passed over can only have been meant as HIP's.
  if (Version(release) < Version(rows.back().at(0))) return {text};
  return {rows.back().at(1), /*or_later=*/true};
}

std::string FirstHipForGenericCode(const Processor& device) {
  static const auto& rows = *new std::vector(Rows(LateGenericsTsv()));
  for (const Cells& row : rows) {
    // Most devices are in no row, and need not wait for its list.
    if (row.at(0).find(device.name()) != std::string::npos &&
        std::ranges::count(List(row.at(0)), device.name()) > 0) {
      return row.at(1);
    }
  }
  return "6.4";
}

// isDefaultHipBLASLtArch, in rocBLAS's handle.hpp, names gfx950, gfx1200 and
// gfx1201. Later processors are taken to follow them.
bool RocblasUsesHipblaslt(const Processor& device) {
  return device.name() == "gfx950" || device.generation() >= 12;
}

std::vector<KernelPlace> KernelPlacesOf(absl::string_view library) {
  std::vector<KernelPlace> places;
  for (const Cells& row : Rows(KernelPlacesTsv())) {
    if (row.at(0) != library) continue;
    KernelPlace& place = places.emplace_back();
    place.path = row.at(1);
    if (row.at(2) != "-") place.hip_major = std::stoi(row.at(2));
  }
  return places;
}

}  // namespace gfxdepot::gpu
