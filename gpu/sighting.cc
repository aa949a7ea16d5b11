#include "gpu/sighting.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/text.h"
#include "gpu/pattern.h"

namespace gfxdepot::gpu {
namespace {

constexpr size_t kMaxNameSize = 200;

constexpr absl::string_view kHowToFindOut =
    "To find out, give the output of `lspci -nn`, rocminfo or hipInfo in its "
    "place. On Windows the hardware id tells too: in Device Manager, open the "
    "display adapter, then Details, then Hardware Ids (VEN_1002&DEV_...).";

bool NamesOtherVendor(absl::string_view text) {
  static const RE2 kVendor(
      R"((?i)\b(nvidia|geforce|quadro|tesla|[gr]tx|intel|apple|qualcomm|)"
      R"(adreno|aspeed|matrox|llvmpipe|ven_(10de|8086))|\b(10de|8086|1022):)",
      RE2::Latin1);
  static const RE2 kOurs(R"((?i)radeon|instinct|\brx ?(\d|vega))", RE2::Latin1);
  return Has(text, kVendor) && !Has(text, kOurs);
}

std::optional<uint32_t> DeviceIdIn(const std::string& text,
                                   const Tables& tables) {
  // lspci's, Windows' and modalias' ways to put the vendor before it.
  static const RE2 kWithVendor(
      R"((?i)(?:\b(?:0x)?1002[: ] ?(?:0x)?|ven_1002&(?:amp;)?dev_|v00001002d0000|)"
      R"(\[amd/ati\] device )([0-9a-f]{4}))",
      RE2::Latin1);
  static const RE2 kLabelled(
      R"((?i)(?:\b0x(?:0000)?|\bdevice |\bdev_)([0-9a-f]{4})\b)", RE2::Latin1);
  static const RE2 kAlone("(?i)([0-9a-f]{4})(?::[0-9a-f]{2})?", RE2::Latin1);
  uint32_t id = 0;
  if (RE2::PartialMatch(text, kWithVendor, RE2::Hex(&id))) return id;
  re2::StringPiece rest(text);
  while (RE2::FindAndConsume(&rest, kLabelled, RE2::Hex(&id))) {
    if (tables.FindByPciId(id) != nullptr) return id;
  }
  // 6900 is the id of an old chip, but whoever types it means an RX 6900.
  if (RE2::FullMatch(text, kAlone, RE2::Hex(&id)) &&
      tables.FindByPciId(id) != nullptr &&
      tables.names().Mentions("RX " + text).empty()) {
    return id;
  }
  return std::nullopt;
}

struct NameEvidence {
  ProcessorSet candidates;
  // The names contradict each other, so they are of several devices.
  bool conflict = false;
};

NameEvidence ReadName(absl::string_view name, const Tables& tables) {
  // Mesa names the chip by its arch, and knows nothing of an override.
  static const RE2 kMesa(R"((?i)\b(?:radv|radeonsi),? (gfx[0-9a-f]+))",
                         RE2::Latin1);
  std::string arch;
  if (RE2::PartialMatch({name.data(), name.size()}, kMesa, &arch)) {
    const auto processor = Processor::Parse(arch);
    if (processor.ok()) return {{*processor}, false};
  }
  const std::vector<ProcessorSet> mentions = tables.names().Mentions(name);
  ProcessorSet any;
  for (const ProcessorSet& set : mentions) any.insert(set.begin(), set.end());
  ProcessorSet common = any;
  for (const ProcessorSet& set : mentions) {
    std::erase_if(common, [&](const auto& one) { return !set.contains(one); });
  }
  if (common.empty() && !any.empty()) return {any, true};
  return {common, false};
}

// Some drivers tell apart chips that Linux reports as one processor.
bool IsFinerName(const Processor& printed, const Processor& known) {
  static constexpr std::array<std::array<absl::string_view, 2>, 7> kPairs = {
      {{"gfx702", "gfx701"},
       {"gfx705", "gfx703"},
       {"gfx805", "gfx802"},
       {"gfx909", "gfx902"},
       {"gfx940", "gfx942"},
       {"gfx941", "gfx942"},
       {"gfx1250-strict", "gfx1250"}}};
  return std::ranges::any_of(kPairs, [&](const auto& pair) {
    return pair[0] == printed.name() && pair[1] == known.name();
  });
}

std::string OverrideNote(const Processor& printed, absl::string_view witness) {
  return absl::StrCat("It is reported as ", printed.name(), ", which its ",
                      witness, " contradicts: HSA_OVERRIDE_GFX_VERSION=",
                      printed.OverrideValue(), " is probably set.");
}

void LeaveUndecided(const Sighting& sighting, const NameEvidence& name,
                    v1::Device& device) {
  for (const Processor& processor : name.candidates) {
    device.add_candidates(processor.name());
  }
  if (name.conflict) {
    device.add_notes("The text names different GPUs; give one at a time.");
    return;
  }
  if (!name.candidates.empty()) {
    device.add_notes("Several processors share this name.");
  } else if (sighting.device_id.has_value()) {
    device.add_notes(
        "Its PCI id is not of a GPU that this release knows. An admin can add "
        "a new card on the server.");
  } else {
    device.add_notes("The name does not tell the processor.");
  }
  device.add_notes(std::string(kHowToFindOut));
}

}  // namespace

bool NamesOtherFunction(absl::string_view text) {
  static const RE2 kFunction(
      R"((?i)\[amd\]|^\W*subsystem|\b(audio|(up|down)stream port|pci bridge|)"
      R"(host bridge|root complex|iommu|data fabric|neural|npu\d*|aie\w*|)"
      R"((usb|serial bus) controller|navi \d+ usb|usb \d|xhci|hdmi/dp|)"
      R"(high definition)\b)",
      RE2::Latin1);
  return Has(text, kFunction);
}

bool NamesCpu(absl::string_view text) {
  static const RE2 kCpu(
      R"((?i)ryzen|epyc|athlon|opteron|intel|xeon|\d-core|\bcpu\b|\bapu\b|)"
      R"(eng sample|\baie|mi300a accelerator|\d compute cores)",
      RE2::Latin1);
  return Has(text, kCpu);
}

std::optional<Sighting> SightingOf(absl::string_view text,
                                   const Tables& tables) {
  static const RE2 kBrand(
      R"((?i)radeon|instinct|firepro|\[amd/ati\]|\brx ?\d|\bmi ?\d\d)",
      RE2::Latin1);
  if (NamesOtherFunction(text) || NamesOtherVendor(text)) return std::nullopt;
  Sighting sighting;
  sighting.name = std::string(absl::StripAsciiWhitespace(text));
  sighting.device_id = DeviceIdIn(sighting.name, tables);
  absl::string_view rest = text;
  while (std::optional<Target> target = ConsumeTarget(rest)) {
    if (target->processor().generic()) continue;
    if (!sighting.printed.has_value()) {
      sighting.printed = target;
    } else if (sighting.printed->processor() != target->processor()) {
      // A list of archs is no device's.
      sighting.printed.reset();
      break;
    }
  }
  if (Target::Parse(sighting.name).ok()) sighting.name.clear();
  if (sighting.printed || sighting.device_id || Has(text, kBrand) ||
      !tables.names().Mentions(text).empty()) {
    return sighting;
  }
  return std::nullopt;
}

ProcessorSet ProcessorsNamed(absl::string_view name, const Tables& tables) {
  return ReadName(name, tables).candidates;
}

bool NamesSeveralGpus(absl::string_view name, const Tables& tables) {
  return ReadName(name, tables).conflict;
}

v1::Device Weigh(const Sighting& sighting, const Tables& tables) {
  v1::Device device;
  device.set_name(Printable(sighting.name.substr(0, kMaxNameSize)));
  device.set_pci_address(sighting.pci_address);
  device.set_node(sighting.node);
  NameEvidence evidence = ReadName(sighting.name, tables);
  absl::string_view witness = "name";
  if (sighting.device_id.has_value()) {
    device.set_pci_id(absl::StrFormat("1002:%04x", *sighting.device_id));
    if (const Chip* chip = tables.FindByPciId(*sighting.device_id)) {
      evidence = {.candidates = {chip->processor}};
      witness = "PCI id";
      if (device.name().empty()) device.set_name(chip->label);
    }
  }
  if (sighting.printed.has_value()) {
    const Processor& printed = sighting.printed->processor();
    device.set_reported_target(sighting.printed->id());
    if (evidence.candidates.empty() ||
        std::ranges::any_of(evidence.candidates, [&](const Processor& known) {
          return printed == known || IsFinerName(printed, known);
        })) {
      tables.Describe(*sighting.printed, device);
      return device;
    }
    device.add_notes(OverrideNote(printed, witness));
  }
  if (evidence.candidates.size() == 1) {
    tables.Describe(Target(*evidence.candidates.begin()), device);
  } else {
    LeaveUndecided(sighting, evidence, device);
  }
  return device;
}

void Blank(std::string& text, size_t at, size_t size) {
  for (size_t i = at; i < std::min(at + size, text.size()); ++i) {
    if (text[i] != '\n') text[i] = ' ';
  }
}

std::string PciAddress(uint64_t domain, uint64_t location) {
  return absl::StrFormat("%04x:%02x:%02x.%x", domain, location >> 8 & 0xff,
                         location >> 3 & 0x1f, location & 7);
}

Target WithSramecc(const Processor& processor, uint64_t capability,
                   const Tables& tables) {
  constexpr uint64_t kSrameccOn = 0x04000000;
  const ProcessorInfo* info = tables.Find(processor);
  if (info == nullptr || !info->sramecc) return Target(processor);
  return Target(processor,
                (capability & kSrameccOn) != 0 ? Feature::kOn : Feature::kOff);
}

}  // namespace gfxdepot::gpu
