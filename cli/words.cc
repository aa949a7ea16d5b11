#include "cli/words.h"

#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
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
                       OrDash(device.processor()), InWords(device.fit()),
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

std::string OrDash(absl::string_view text) {
  return text.empty() ? "-" : std::string(text);
}

std::string FromNow(const google::protobuf::Timestamp& time) {
  return policy::Ago(absl::Now() - ToTime(time));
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
