#include "gpu/identify.h"

#include <re2/re2.h>

#include <algorithm>
#include <iterator>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/text.h"
#include "gpu/arch_mentions.h"
#include "gpu/census.h"
#include "gpu/labelled_fields.h"
#include "gpu/log_causes.h"
#include "gpu/log_lines.h"
#include "gpu/log_origin.h"
#include "gpu/lspci.h"
#include "gpu/pasted_text.h"
#include "gpu/sighting.h"

namespace gfxdepot::gpu {
namespace {

constexpr absl::string_view kWhatToGive =
    "Give the GPU's name, the output of `lspci -nn` on Linux, or on Windows "
    "the display adapter's hardware id from Device Manager.";

absl::Status OverLimit(absl::string_view limit) {
  return WithReason(
      absl::OutOfRangeError(absl::StrCat("the report has more than ", limit,
                                         "; give one machine's report")),
      "REPORT_TOO_LARGE");
}

void Append(std::vector<Sighting> more, std::vector<Sighting>& all) {
  std::ranges::move(more, std::back_inserter(all));
}

// Under an override, an arch that nothing else bears out may be any GPU's.
void DoubtArch(const Sighting& gpu, const Processor& shown,
               const Tables& tables, v1::Device& device) {
  if (!gpu.printed || gpu.printed->processor() != shown ||
      !ProcessorsNamed(gpu.name, tables).empty() ||
      (gpu.device_id && tables.FindByPciId(*gpu.device_id))) {
    return;
  }
  Sighting masked = gpu;
  masked.printed.reset();
  device = Weigh(masked, tables);
  device.set_reported_target(gpu.printed->id());
  device.set_notes(0, "The override hides its own processor.");
  for (const auto& [processor, info] : tables.processors()) {
    if (processor == shown ||
        (!processor.generic() && tables.Judge(processor, shown).verdict <
                                     Substitution::Verdict::kUnsafe)) {
      device.add_candidates(processor.name());
    }
  }
}

void AddDevices(const Census& census, const OverrideFacts& override_facts,
                const Tables& tables, Reading& reading) {
  for (const Sighting& gpu : census.gpus) {
    v1::Device& device = *reading.list.add_devices() = Weigh(gpu, tables);
    if (override_facts.shown) {
      DoubtArch(gpu, *override_facts.shown, tables, device);
    } else if (override_facts.possible && gpu.printed &&
               gpu.printed->processor().name() != device.processor()) {
      reading.override_processor = gpu.printed->processor();
    }
    if (gpu.strength == Strength::kImplied && !device.processor().empty()) {
      device.add_notes(
          "This is the GPU inside the CPU that the text names. If the machine "
          "also has a card, give the card's name.");
    }
  }
}

// Sets the `absence`, and gives its note.
std::string ExplainAbsence(const std::string& text, bool typed,
                           Reading& reading) {
  const absl::string_view words = absl::StripAsciiWhitespace(text);
  if (words.empty()) {
    reading.absence = Absence::kEmptyText;
    return "The report is empty. The tool may have failed and written only to "
           "standard error; try `lspci -nn`.";
  }
  reading.missing_command = MissingCommandIn(text);
  if (!reading.missing_command.empty()) {
    reading.absence = Absence::kCommandNotFound;
    return absl::StrCat("The shell did not find `", reading.missing_command,
                        "`, which says nothing of the GPU. ", kWhatToGive);
  }
  reading.other_vendor = OtherVendorIn(text);
  if (!reading.other_vendor.empty()) {
    reading.absence = Absence::kOtherVendor;
    return absl::StrCat("The only GPU here is ", reading.other_vendor,
                        "'s. It is not an AMD GPU, so it needs none of ROCm's "
                        "libraries. If the machine also has an AMD GPU, give "
                        "its name.");
  }
  if (!typed) {
    reading.absence = Absence::kNotShown;
    return absl::StrCat(
        "The text names no AMD GPU, though the machine may have one. ",
        kWhatToGive);
  }
  if (NamesCpu(text)) {
    reading.absence = Absence::kCpuOnly;
    return absl::StrCat(
        "This name does not tell whether the CPU has an AMD GPU. ",
        kWhatToGive);
  }
  reading.absence = Absence::kUnknownName;
  if (const auto processor = Processor::Parse(words); processor.ok()) {
    return processor->name() +
           " is a kind of code, not a device; give a GPU's own processor.";
  }
  return "This is not an AMD GPU that this release knows. Give a name such as "
         "\"RX 6700 XT\", a PCI id such as 1002:73df, or an arch such as "
         "gfx1031.";
}

// rocminfo names the CPU whether or not the GPU in it is switched on.
bool ListsAgents(const std::string& text) {
  static const RE2 kRocminfo("(?i)hsa agents|marketing name|agent \\d");
  return RE2::PartialMatch(text, kRocminfo);
}

}  // namespace

absl::StatusOr<Reading> Identify(absl::string_view text, const Tables& tables) {
  if (text.size() > kMaxReportSize) return OverLimit("8 MiB");
  const std::string plain = PlainText(text);
  std::string unread = plain;
  std::vector<Sighting> sightings = TakeListings(unread, tables);
  Append(TakeLspci(unread, tables), sightings);
  const bool typed = sightings.empty() && IsTyped(plain);
  const std::vector<ArchMention> archs = FindArchs(unread);
  Append(ReadLogLines(unread, archs, typed, tables), sightings);
  if (std::max(sightings.size(), archs.size()) > kMaxSightings) {
    return OverLimit(Count(kMaxSightings, "mention") + " of GPUs");
  }

  Reading reading = ReadOrigin(plain);
  const bool override_shown = reading.override_processor.has_value();
  OverrideFacts override_facts = {.possible = reading.os != "windows"};
  if (override_facts.possible) {
    override_facts.shown = reading.override_processor;
  }
  std::optional<Census> census = TakeCensus(sightings, override_facts, tables);
  if (!census.has_value()) return OverLimit(Count(kMaxDevices, "device"));
  if (ListsAgents(plain)) {
    std::erase_if(census->gpus, [](const Sighting& gpu) {
      return gpu.strength == Strength::kImplied;
    });
  }
  AddDevices(*census, override_facts, tables, reading);
  reading.runtime_order = census->runtime_order && !FiltersDevices(plain);
  reading.causes = CausesIn(
      plain, reading, {archs, census->false_claims, override_shown}, tables);
  for (const std::string& cause : reading.causes) reading.list.add_notes(cause);
  if (reading.list.devices().empty()) {
    reading.list.add_notes(ExplainAbsence(plain, typed, reading));
  }
  return reading;
}

v1::DeviceList IdentifyName(absl::string_view text, const Tables& tables) {
  const std::string plain = PlainText(text.substr(0, kMaxDescriptionSize));
  Reading reading;
  if (const std::optional<Sighting> sighting = SightingOf(plain, tables)) {
    *reading.list.add_devices() = Weigh(*sighting, tables);
  } else {
    reading.list.add_notes(ExplainAbsence(plain, /*typed=*/true, reading));
  }
  return reading.list;
}

absl::StatusOr<v1::DeviceList> IdentifyReport(absl::string_view text,
                                              const Tables& tables) {
  ASSIGN_OR_RETURN(Reading reading, Identify(text, tables));
  return std::move(reading.list);
}

}  // namespace gfxdepot::gpu
