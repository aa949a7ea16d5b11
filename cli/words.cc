#include "cli/words.h"

#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "base/digest.h"
#include "base/message.h"
#include "base/text.h"

namespace gfxdepot::cli {
namespace {

void PrintChoice(const v1::Choice& choice, const Output& output) {
  output.Line(
      choice.artifact_id().empty()
          ? choice.name() + ": nothing fits"
          : BuildLabel(choice.name(), choice.version(), choice.artifact_id()));
  Table devices = {{"  GPU", "ARCH", "FIT", "CODE", "WHY"}};
  for (const v1::DeviceFit& device : choice.devices()) {
    devices.push_back({absl::StrCat("  ", devices.size() - 1),
                       OrDash(device.processor()), FitWord(device.fit()),
                       OrDash(device.code_target()), device.reason()});
  }
  if (!choice.devices().empty()) output.Print(devices);
  for (const v1::LibraryFit& library : choice.libraries()) {
    for (int i = 0; i < library.devices_size(); ++i) {
      const v1::DeviceFit& device = library.devices(i);
      if (device.fit() == v1::FIT_NONE && i < choice.devices_size() &&
          choice.devices(i).fit() != v1::FIT_NONE) {
        output.Line(absl::StrCat("  Its ", library.name(),
                                 " has nothing for GPU ", i, ": ",
                                 device.reason()));
      }
    }
  }
  for (const v1::Refusal& refusal : choice.refusals()) {
    // With one build and one GPU, the table has said it all.
    if (choice.refusals_size() == 1 && choice.devices_size() == 1 &&
        refusal.reason() == choice.devices(0).reason()) {
      break;
    }
    output.Line(absl::StrCat("  Not ", refusal.version(), " (",
                             ShortId(refusal.artifact_id()),
                             "): ", refusal.reason()));
  }
}

}  // namespace

std::string EnumWords(absl::string_view name, absl::string_view prefix) {
  return absl::StrReplaceAll(
      absl::AsciiStrToLower(absl::StripPrefix(name, prefix)), {{"_", " "}});
}

std::string FitWord(v1::Fit fit) {
  return EnumWords(v1::Fit_Name(fit), "FIT_");
}

std::string OrDash(absl::string_view text) {
  return text.empty() ? "-" : std::string(text);
}

std::string RoughDuration(absl::Duration duration) {
  for (const auto& [unit, noun] :
       {std::pair(absl::Hours(24), "day"), std::pair(absl::Hours(1), "hour"),
        std::pair(absl::Minutes(1), "minute")}) {
    if (duration >= 2 * unit) return Count(duration / unit, noun);
  }
  return Count(absl::ToInt64Seconds(duration), "second");
}

std::string FromNow(const google::protobuf::Timestamp& time) {
  const absl::Duration age = absl::Now() - ToTime(time);
  if (absl::AbsDuration(age) < absl::Seconds(2)) return "just now";
  return age > absl::ZeroDuration() ? RoughDuration(age) + " ago"
                                    : "in " + RoughDuration(-age);
}

std::string BuildLabel(absl::string_view name, absl::string_view version,
                       absl::string_view artifact_id) {
  return absl::StrCat(name, " ", version, " (", ShortId(artifact_id), ")");
}

std::string BuildLabel(const v1::ArtifactSummary& artifact) {
  return BuildLabel(artifact.name(), artifact.version(), artifact.id());
}

std::string PlatformOf(const v1::ArtifactSummary& artifact) {
  const v1::RuntimeNeeds& needs = artifact.needs();
  if (artifact.os().empty()) {
    return "kernels for ROCm " + OrDash(needs.rocm_version());
  }
  std::string text = absl::StrCat(artifact.os(), " ", artifact.cpu());
  if (!needs.bundled_hip_path().empty()) return text + ", its own HIP";
  if (needs.hip_major() != 0) {
    absl::StrAppend(&text, ", HIP ", needs.hip_major());
  }
  return text;
}

std::string TargetIds(
    const google::protobuf::RepeatedPtrField<v1::TargetCode>& targets) {
  return absl::StrJoin(targets, " ", [](std::string* text, const auto& target) {
    text->append(target.id());
  });
}

void PrintList(const Table& table, absl::string_view when_empty,
               const Output& output) {
  if (table.size() > 1) {
    output.Print(table);
  } else {
    output.Line(when_empty);
  }
}

void PrintFields(Table fields, const Output& output) {
  std::erase_if(fields, [](const auto& row) { return row.back().empty(); });
  output.Print(fields);
}

void PrintSection(const Table& table, const Output& output) {
  if (table.size() <= 1) return;
  output.Line();
  output.Print(table);
}

void PrintResolution(const v1::Resolution& resolution, const Output& output) {
  for (const v1::Choice& choice : resolution.choices()) {
    PrintChoice(choice, output);
  }
  if (!resolution.environment().empty()) {
    output.Line("Programs need this environment:");
  }
  for (const auto& [name, value] : std::map<std::string, std::string>(
           resolution.environment().begin(), resolution.environment().end())) {
    output.Line(absl::StrCat("  ", name, "=", value));
  }
  for (const std::string& note : resolution.notes()) output.Line(note);
}

}  // namespace gfxdepot::cli
