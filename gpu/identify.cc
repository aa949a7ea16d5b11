#include "gpu/identify.h"

#include <re2/re2.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "base/text.h"
#include "gpu/sighting.h"

namespace gfxdepot::gpu {
namespace {

using Sightings = std::vector<Sighting>;

// The largest hosts have 64 partitions.
constexpr size_t kMaxDevices = 1024;
// No description of one device is longer.
constexpr size_t kMaxLineSize = 1000;

// Some releases of rocm-smi and amd-smi print the stepping as two decimal
// digits: gfx9010 is gfx90a, and gfx11001 is gfx1101.
void MendSteppings(std::string& text) {
  static const RE2 kDigit(R"(\b(gfx(?:9|1[0-2])\d)0(\d)\b)");
  static const RE2 kTen(R"(\bgfx9010\b)");
  static const RE2 kTwelve(R"(\bgfx9012\b)");
  RE2::GlobalReplace(&text, kDigit, R"(\1\2)");
  RE2::GlobalReplace(&text, kTen, "gfx90a");
  RE2::GlobalReplace(&text, kTwelve, "gfx90c");
}

// Undoes what Windows, terminals, chat programs and JSON do to pasted text.
std::string PlainText(absl::string_view bytes) {
  static const RE2 kColour(R"(\x1b\[[0-9;]*[mK]|\x{feff}|\x00)");
  static const RE2 kBreak(R"(\r\n?|\\r|\\n|<br ?/?>)");
  static const RE2 kSpace(R"(\\t|\p{Zs}|&nbsp;|`)");
  static const RE2 kRunOn(R"((\d[a-f]?|:xnack[+-])(gfx\d))");
  // PowerShell saves output in this encoding.
  const bool wide = absl::StartsWith(bytes, "\xff\xfe") ||
                    absl::StartsWith(bytes, "\xfe\xff");
  std::string text = ValidUtf8(wide ? FromUtf16(bytes) : bytes);
  RE2::GlobalReplace(&text, kColour, "");
  RE2::GlobalReplace(&text, kBreak, "\n");
  RE2::GlobalReplace(&text, kSpace, " ");
  RE2::GlobalReplace(&text, kRunOn, R"(\1 \2)");
  MendSteppings(text);
  return text;
}

// The vendor and the product with which the rest of an lspci entry begins.
std::string DescriptionAt(re2::StringPiece rest) {
  // A terminal may have wrapped the line before it came to the product.
  static const RE2 kWrapped(R"(^([^\n\[]*(?:\[AMD/ATI\])?) *\n([^\s$#]))");
  static const RE2 kDescription(
      R"(^(.*?)(?:\n|$|Subsystem:|DeviceName:| ?\(prog-if|" -r|)"
      R"((?:[0-9a-f]{4}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7] ))");
  std::string entry(rest.substr(0, kMaxLineSize));
  if (absl::StartsWith(entry, "Advanced")) {
    RE2::Replace(&entry, kWrapped, R"(\1 \2)");
  }
  std::string description;
  RE2::PartialMatch(entry, kDescription, &description);
  return description;
}

// Empty if the report holds no display device of any vendor.
std::optional<Sightings> ReadLspci(const std::string& report,
                                   const Tables& tables) {
  static const RE2 kEntry(
      R"((?i)(?:([0-9a-f]{4}:)?([0-9a-f]{2}:[0-9a-f]{2}\.[0-7]) +"?)?)"
      R"((?:vga compatible controller|display controller|3d controller|)"
      R"(processing accelerators|\b(?:030[02]|0380|1200):))"
      R"((?: \[[0-9a-f]{4}\])?[:"]? +"?)");
  std::optional<Sightings> sightings;
  re2::StringPiece rest(report);
  std::string domain;
  std::string address;
  while (RE2::FindAndConsume(&rest, kEntry, &domain, &address)) {
    if (!sightings.has_value()) sightings.emplace();
    std::optional<Sighting> sighting = SightingOf(DescriptionAt(rest), tables);
    if (!sighting.has_value()) continue;
    if (!address.empty()) {
      sighting->pci_address =
          absl::AsciiStrToLower((domain.empty() ? "0000:" : domain) + address);
    }
    sightings->push_back(*std::move(sighting));
    if (sightings->size() > kMaxDevices) break;
  }
  return sightings;
}

// Archs alone, as rocm_agent_enumerator and amdgpu-arch print them, or names.
Sightings ReadLines(const std::string& report, const Tables& tables) {
  static const RE2 kArchs(
      R"((?i)(?:.*(?:enumerator|-arch)(?:\.exe)?\s|\W*\d+[.:)]\s)?)"
      R"(((?:\W*gfx[\w:+-]+)+)\W*)");
  // The archs in a path, a setting, an option or a program's list of those
  // that it supports are not this machine's.
  static const RE2 kList(R"(\[gfx[\w:+-]+(?:,? gfx[\w:+-]+)+\])");
  static const RE2 kNotADevice(
      R"((?i)[\w/\\]gfx\d|_targets|-arch=|hsa_override|rocm_arch|)"
      R"(^\W*(?:s?vendor|sdevice)\W*:)");
  std::vector<std::string> lines =
      absl::StrSplit(report, '\n', absl::SkipWhitespace());
  Sightings sightings;
  for (std::string& line : lines) {
    if (sightings.size() > kMaxDevices) break;
    std::string archs;
    if (RE2::FullMatch(line, kArchs, &archs)) {
      absl::string_view rest = archs;
      while (std::optional<Target> target = ConsumeTarget(rest)) {
        if (target->processor().generic()) continue;
        sightings.emplace_back().printed = target;
      }
    } else if (line.size() <= kMaxLineSize &&
               !RE2::PartialMatch(line, kNotADevice) &&
               (lines.size() == 1 || !NamesCpu(line))) {
      RE2::GlobalReplace(&line, kList, "");
      if (auto sighting = SightingOf(line, tables)) {
        sightings.push_back(*std::move(sighting));
      }
    }
  }
  return sightings;
}

void Absorb(const Sighting& from, Sighting& into) {
  if (!into.printed) into.printed = from.printed;
  if (!into.device_id) into.device_id = from.device_id;
  if (into.pci_address.empty()) into.pci_address = from.pci_address;
  if (into.name.empty()) {
    into.name = from.name;
  } else if (!into.device_id && !absl::StrContains(into.name, from.name)) {
    absl::StrAppend(&into.name, ", ", from.name);
  }
}

// How sure it is that two tools saw the same device: 2 if they agree, 1 if
// nothing speaks against it, and 0 if they did not.
int Likeness(const v1::Device& a, const v1::Device& b) {
  const auto same = [](const std::string& x, const std::string& y) {
    return !x.empty() && x == y;
  };
  // rocminfo does not print the PCI domain.
  if (!a.pci_address().empty() && !b.pci_address().empty()) {
    return a.pci_address().substr(4) == b.pci_address().substr(4) ? 2 : 0;
  }
  if (same(a.processor(), b.processor()) || same(a.pci_id(), b.pci_id()) ||
      same(a.reported_target(), b.reported_target())) {
    return 2;
  }
  // An arch alone may be an override's, and a name alone may say nothing.
  const auto vague = [](const v1::Device& device) {
    return device.name().empty() || device.processor().empty();
  };
  return vague(a) || vague(b) ? 1 : 0;
}

// People paste several tools' output at once, and each lists the same GPUs.
void Merge(Sightings more, const Tables& tables, Sightings& all) {
  std::map<size_t, v1::Device> unpaired;
  for (size_t i = 0; i < all.size(); ++i) unpaired[i] = Weigh(all[i], tables);
  for (const int needed : {2, 1}) {
    if (needed == 1 && (unpaired.size() != 1 || more.size() != 1)) break;
    std::erase_if(more, [&](const Sighting& sighting) {
      const v1::Device device = Weigh(sighting, tables);
      const auto twin = std::ranges::find_if(unpaired, [&](const auto& entry) {
        return Likeness(entry.second, device) == needed;
      });
      if (twin == unpaired.end()) return false;
      Absorb(sighting, all[twin->first]);
      unpaired.erase(twin);
      return true;
    });
  }
  all.insert(all.end(), more.begin(), more.end());
}

absl::Status OverLimit(absl::string_view limit) {
  return WithReason(
      absl::OutOfRangeError(absl::StrCat("the report has more than ", limit,
                                         "; give one machine's report")),
      "REPORT_TOO_LARGE");
}

std::string WhyNoDevice(const std::string& text) {
  const auto processor = Processor::Parse(absl::StripAsciiWhitespace(text));
  if (processor.ok()) {
    return processor->name() +
           " is a kind of code, not a device; give a GPU's own processor.";
  }
  if (NamesCpu(text)) {
    return "This name does not tell whether the CPU has an AMD GPU. Give the "
           "GPU's name, or run `gfxdepot probe` on that machine.";
  }
  return "This is not an AMD GPU that this release knows. Give a name such as "
         "\"RX 6700 XT\", a PCI id such as 1002:73df, or an arch such as "
         "gfx1031.";
}

}  // namespace

v1::DeviceList IdentifyName(absl::string_view text, const Tables& tables) {
  const std::string plain = PlainText(text.substr(0, kMaxLineSize));
  v1::DeviceList list;
  if (const std::optional<Sighting> sighting = SightingOf(plain, tables)) {
    *list.add_devices() = Weigh(*sighting, tables);
  } else {
    list.add_notes(WhyNoDevice(plain));
  }
  return list;
}

absl::StatusOr<v1::DeviceList> IdentifyReport(absl::string_view text,
                                              const Tables& tables) {
  if (text.size() > kMaxReportSize) return OverLimit("8 MiB");
  const std::string report = PlainText(text);
  std::vector<Sightings> listings = ReadListings(report, tables);
  if (auto listing = ReadLspci(report, tables)) listings.push_back(*listing);
  if (listings.empty()) listings.push_back(ReadLines(report, tables));

  Sightings sightings;
  for (Sightings& listing : listings) {
    if (listing.size() > kMaxDevices) {
      return OverLimit(Count(kMaxDevices, "device"));
    }
    Merge(std::move(listing), tables, sightings);
  }
  v1::DeviceList list;
  for (const Sighting& sighting : sightings) {
    *list.add_devices() = Weigh(sighting, tables);
  }
  if (absl::StripAsciiWhitespace(report).empty()) {
    list.add_notes(
        "The report is empty. The tool may have failed and written only to "
        "standard error; try `lspci -nn`.");
  } else if (sightings.empty()) {
    list.add_notes(
        "The report shows no AMD GPU. If the machine has one, the runtime does "
        "not see it, which no library can mend: give the output of `lspci -nn` "
        "or the card's name.");
  }
  return list;
}

absl::StatusOr<Reading> Identify(absl::string_view text, const Tables& tables) {
  Reading reading;
  ASSIGN_OR_RETURN(reading.list, IdentifyReport(text, tables));
  const bool one_line = !absl::StrContains(text, '\n');
  if (reading.list.devices().empty() && one_line) {
    reading.list = IdentifyName(text, tables);
  }
  if (reading.list.devices().empty()) {
    reading.absence = one_line ? Absence::kUnknownName : Absence::kNotShown;
  }
  return reading;
}

}  // namespace gfxdepot::gpu
