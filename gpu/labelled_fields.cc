#include "gpu/labelled_fields.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

// A tool prints the fields of a device in a fixed order. So, whichever of them
// survived a grep, a field that does not come later than the one before it
// begins the next device. Line breaks and headings are not needed.

namespace gfxdepot::gpu {
namespace {

enum class Field {
  kHeading,
  kAgentName,
  kProduct,
  kVendor,
  kNode,
  kType,
  kDeviceId,
  kArch,
  kIsa,
  kSimds,
  kKfdVersion,
  kCapability,
  kDomain,
  kBus,
  kSlot,
  kLocation,
  kAddress,
  // It only ends the value before it.
  kOther,
};

using Record = std::map<Field, std::string>;
using ReadRecord = std::optional<Sighting> (*)(Record&, const Tables&);

struct FieldLabel {
  Field field;
  // A pattern with no group that captures.
  std::string pattern;
};

// A label that ends in a colon, as plain text, JSON or Markdown has it.
std::string Colon(absl::string_view names) {
  return absl::StrCat("(?:", names, R"()["'*]*[ \t]*:)");
}

// The number that a value begins with: decimal, or hex after "0x".
std::optional<uint64_t> Number(const std::string& value) {
  static const RE2 kNumber("^(0x[0-9a-fA-F]+|[1-9][0-9]*|0)", RE2::Latin1);
  uint64_t number = 0;
  if (!RE2::PartialMatch(value, kNumber, RE2::CRadix(&number))) return {};
  return number;
}

std::optional<Target> Concrete(absl::string_view value) {
  std::optional<Target> target = FindTarget(value);
  if (target.has_value() && target->processor().generic()) target.reset();
  return target;
}

std::optional<uint32_t> HexId(const std::string& value) {
  static const RE2 kId(R"((?i)0x([0-9a-f]{4})\b)", RE2::Latin1);
  uint32_t id = 0;
  if (!RE2::PartialMatch(value, kId, RE2::Hex(&id))) return std::nullopt;
  return id;
}

// What most tools have in common. Empty if the record tells nothing of a GPU.
std::optional<Sighting> ReadProduct(Record& record, const Tables& tables) {
  const uint64_t vendor = Number(record[Field::kVendor]).value_or(kAmdVendorId);
  if (vendor != kAmdVendorId) return std::nullopt;
  const std::optional<Sighting> named =
      SightingOf(record[Field::kProduct], tables);
  Sighting sighting = named.value_or(Sighting());
  sighting.name = record[Field::kProduct];
  if (auto arch = Concrete(record[Field::kArch])) sighting.printed = arch;
  if (auto id = HexId(record[Field::kDeviceId])) sighting.device_id = id;
  if (!named && !sighting.printed && !sighting.device_id) return std::nullopt;
  return sighting;
}

std::optional<Sighting> ReadRocminfo(Record& record, const Tables& tables) {
  const std::string& agent = record[Field::kAgentName];
  const std::string& type = record[Field::kType];
  record[Field::kArch] =
      Concrete(record[Field::kIsa]) ? record[Field::kIsa] : agent;
  if (!Concrete(record[Field::kArch]) && !absl::StartsWith(type, "GPU") &&
      (!agent.empty() || type.size() >= 3 ||
       NamesCpu(record[Field::kProduct]) || NamesCpu(record[Field::kVendor]))) {
    return std::nullopt;
  }
  std::optional<Sighting> sighting = ReadProduct(record, tables);
  if (!sighting.has_value()) return std::nullopt;
  // Old releases print the id in decimal alone.
  const uint64_t id = Number(record[Field::kDeviceId]).value_or(0);
  if (!sighting->device_id && tables.FindByPciId(id)) sighting->device_id = id;
  sighting->node = Number(record[Field::kNode]).value_or(0);
  if (const auto location = Number(record[Field::kLocation])) {
    sighting->pci_address = PciAddress(0, *location);
  }
  return sighting;
}

std::optional<Sighting> ReadHipInfo(Record& record, const Tables& tables) {
  // A name alone is some other tool's.
  if (record.size() == 1 && record.contains(Field::kProduct)) return {};
  std::optional<Sighting> sighting = ReadProduct(record, tables);
  const std::optional<uint64_t> bus = Number(record[Field::kBus]);
  if (sighting.has_value() && bus.has_value()) {
    sighting->pci_address =
        PciAddress(Number(record[Field::kDomain]).value_or(0),
                   *bus << 8 | Number(record[Field::kSlot]).value_or(0) << 3);
  }
  return sighting;
}

std::optional<Sighting> ReadSmi(Record& record, const Tables& tables) {
  static const RE2 kAddress(R"(([0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\.\d))");
  std::optional<Sighting> sighting = ReadProduct(record, tables);
  if (sighting.has_value()) {
    RE2::PartialMatch(absl::AsciiStrToLower(record[Field::kAddress]), kAddress,
                      &sighting->pci_address);
  }
  return sighting;
}

std::optional<Sighting> ReadClinfo(Record& record, const Tables& tables) {
  if (!record.contains(Field::kProduct)) return std::nullopt;
  return ReadProduct(record, tables);
}

std::optional<Sighting> ReadKfd(Record& record, const Tables& tables) {
  if (Number(record[Field::kSimds]) == 0U ||
      Number(record[Field::kVendor]).value_or(kAmdVendorId) != kAmdVendorId) {
    return std::nullopt;
  }
  Sighting sighting;
  if (const uint64_t id = Number(record[Field::kDeviceId]).value_or(0)) {
    sighting.device_id = id;
  }
  const auto processor =
      Processor::FromKfdVersion(Number(record[Field::kKfdVersion]).value_or(0));
  if (processor.ok()) {
    const auto capability = Number(record[Field::kCapability]);
    sighting.printed = capability ? WithSramecc(*processor, *capability, tables)
                                  : Target(*processor);
  }
  if (const auto location = Number(record[Field::kLocation])) {
    sighting.pci_address =
        PciAddress(Number(record[Field::kDomain]).value_or(0), *location);
  }
  if (!sighting.printed && !sighting.device_id) return std::nullopt;
  return sighting;
}

// Whether a tool lists GPUs as HIP numbers them.
enum class Order { kOwn, kRuntime };

class Tool {
 public:
  // `signature` matches only this tool's output. `labels` are in its order.
  Tool(const std::string& signature, std::vector<FieldLabel> labels,
       ReadRecord reader, Order order = Order::kOwn)
      : signature_("(?i)" + signature, RE2::Latin1),
        any_label_(AnyOf(labels), RE2::Latin1),
        labels_(std::move(labels)),
        reader_(reader),
        order_(order) {}

  bool Wrote(re2::StringPiece report) const {
    return RE2::PartialMatch(report, signature_);
  }

  // Adds the GPUs of `report` to `sightings`, and blanks their fields in
  // `rest`.
  void Read(re2::StringPiece report, const Tables& tables,
            std::vector<Sighting>& sightings, std::string& rest) const {
    static const RE2 kNewRun(
        "(?i)rocminfo|hipinfo|clinfo|-smi|management interface|platform name",
        RE2::Latin1);
    std::string roster = absl::StrCat("tool ", sightings.size());
    // A GPU that has the heading of an earlier one is from another run.
    std::map<std::string, size_t> seats;
    Record record;
    std::vector<std::pair<size_t, size_t>> spans;
    std::string heading;
    const auto finish = [&] {
      if (auto sighting = reader_(record, tables)) {
        if (heading.empty()) heading = absl::StrCat(sightings.size());
        sighting->seat = {roster,
                          seats.emplace(heading, seats.size()).first->second,
                          order_ == Order::kRuntime};
        sightings.push_back(*std::move(sighting));
        for (const auto& [at, size] : spans) Blank(rest, at, size);
      }
      record.clear();
      spans.clear();
      heading.clear();
    };
    size_t last_rank = 0;
    size_t last_end = 0;
    for (Found found = Find(report, 0);
         found.rank < labels_.size() && sightings.size() <= kMaxSightings;) {
      const Found next = Find(report, found.end);
      std::string value =
          Value(report.substr(found.end, next.start - found.end));
      const auto [rank, start, end] = std::exchange(found, next);
      const Field field = labels_[rank].field;
      if (RE2::PartialMatch(report.substr(last_end, end - last_end), kNewRun)) {
        finish();
        roster = absl::StrCat("tool ", sightings.size());
        seats.clear();
      }
      last_end = end;
      // An agent lists generic ISAs after its own.
      if (field == Field::kOther ||
          (field == Field::kIsa && !Concrete(value))) {
        continue;
      }
      if (!record.empty() && rank <= last_rank) finish();
      if (field == Field::kHeading && absl::ascii_isdigit(report[end - 1])) {
        heading = std::string(report.substr(start, end - start));
      }
      spans.emplace_back(start, report.find(value, end) + value.size() - start);
      record[field] = std::move(value);
      last_rank = rank;
    }
    finish();
  }

 private:
  struct Found {
    size_t rank;
    size_t start;
    size_t end;
  };

  static std::string AnyOf(const std::vector<FieldLabel>& labels) {
    return "(?i)" +
           absl::StrJoin(labels, "|",
                         [](std::string* out, const FieldLabel& label) {
                           absl::StrAppend(out, "(", label.pattern, ")");
                         });
  }

  static std::string Value(re2::StringPiece text) {
    static const RE2 kValue(R"(^[ \t"'*|]*([^\n"|]*))", RE2::Latin1);
    std::string value;
    RE2::PartialMatch(text.substr(0, 400), kValue, &value);
    // Columns are padded, so a wide gap ends a value as a line break does.
    value.resize(std::min({value.find("   "), value.find("',"), value.size()}));
    value.resize(value.find_last_not_of(" \t>*,'") + 1);
    return value;
  }

  // The next label; if there is none, its rank is past the last.
  Found Find(re2::StringPiece report, size_t from) const {
    std::vector<re2::StringPiece> groups(labels_.size() + 1);
    if (!any_label_.Match(report, from, report.size(), RE2::UNANCHORED,
                          groups.data(), groups.size())) {
      return {labels_.size(), report.size(), report.size()};
    }
    size_t rank = 0;
    while (groups[rank + 1].data() == nullptr) ++rank;
    const size_t start = groups[0].data() - report.data();
    return {rank, start, start + groups[0].size()};
  }

  RE2 signature_;
  RE2 any_label_;
  std::vector<FieldLabel> labels_;
  ReadRecord reader_;
  Order order_;
};

// rocminfo, hipInfo, amd-smi, two parts of rocm-smi, two clinfos and KFD.
// "Name:" is how rocminfo labels both an agent and its ISA; so TakeListings
// relabels the ISA.
const auto& Tools() {
  static const auto* const tools = new std::array<Tool, 8>{
      Tool(R"(hsa agents|hsa_init|rock module|marketing name|chip id:|)"
           R"(\bname:\s*gfx|isa name:)",
           {{Field::kHeading, R"(\bagent \d+\b)"},
            {Field::kAgentName, Colon(R"(\bname)")},
            {Field::kProduct, Colon("marketing name")},
            {Field::kVendor, Colon("vendor name")},
            {Field::kNode, Colon(R"(\bnode)")},
            {Field::kType, Colon("device type")},
            {Field::kDeviceId, Colon("chip id")},
            {Field::kLocation, Colon("bdfid")},
            {Field::kIsa, Colon("isa name")},
            {Field::kOther, Colon("uuid|feature|compute unit|machine models")}},
           ReadRocminfo, Order::kRuntime),
      Tool("device#|" + Colon("gcnArchName|pciBusID"),
           {{Field::kHeading, R"(device#\s+\d+)"},
            {Field::kProduct, Colon(R"(\bname)")},
            {Field::kBus, Colon("pciBusID")},
            {Field::kSlot, Colon("pciDeviceID")},
            {Field::kDomain, Colon("pciDomainID")},
            {Field::kArch, Colon("gcnArchName")},
            {Field::kOther, Colon(R"(peers|marketing name|vendor name|)"
                                  R"(totalGlobalMem|clockRate|isIntegrated)")}},
           ReadHipInfo, Order::kRuntime),
      Tool(Colon("market_name|target_graphics_version|\\bdevice_id"),
           {{Field::kHeading, Colon(R"(\bgpu)") + R"([ \t]*\d*)"},
            {Field::kProduct, Colon("market_name")},
            {Field::kVendor, Colon(R"(\bvendor_id)")},
            {Field::kDeviceId, Colon(R"(\bdevice_id)")},
            {Field::kArch, Colon("target_graphics_version")},
            {Field::kAddress, Colon(R"(\bbdf)")},
            {Field::kOther, Colon("[a-z]+_[a-z_]+")}},
           ReadSmi),
      Tool(Colon("card series|gfx version"),
           {{Field::kProduct, Colon("card series")},
            // Releases that write "Card model" give the subsystem's id.
            {Field::kDeviceId, Colon("(?-i:Card Model)")},
            {Field::kArch, Colon("gfx version")},
            {Field::kOther, R"(gpu\[\d+\]|card model)"}},
           ReadSmi),
      Tool(R"re((gpu\[\d+\]\s*:|"card\d+":\s*\{)\s*"?(device|gpu) (name|id))re",
           {{Field::kProduct, Colon("device name")},
            {Field::kDeviceId, Colon("device id|gpu id")},
            {Field::kOther, R"(gpu\[\d+\])"}},
           ReadSmi),
      Tool(R"(board name \(amd\))",
           {{Field::kArch, "device name"},
            {Field::kProduct, R"(device board name \(amd\))"},
            {Field::kDeviceId, R"(device pci-e id \(amd\))"}},
           ReadClinfo),
      Tool(Colon("board name"),
           {{Field::kProduct, Colon("board name")},
            {Field::kArch, Colon(R"(\bname)")},
            {Field::kOther, Colon("platform name|device topology")}},
           ReadClinfo),
      Tool(R"((cpu_cores_count|simd_count|device_id)\s+\d|)"
           R"(gfx_target_version[\s:=]+\d)",
           {{Field::kHeading, "cpu_cores_count[ \t]"},
            {Field::kSimds, "simd_count[ \t]"},
            {Field::kKfdVersion, "gfx_target_version[ \t:=]"},
            {Field::kVendor, "vendor_id[ \t]"},
            {Field::kDeviceId, "device_id[ \t]"},
            {Field::kLocation, "location_id[ \t]"},
            {Field::kDomain, "domain[ \t]"},
            {Field::kCapability, "capability[ \t]"}},
           ReadKfd, Order::kRuntime)};
  return *tools;
}

}  // namespace

std::vector<Sighting> TakeListings(std::string& text, const Tables& tables) {
  static const RE2 kIsaName(R"((?i)\bname:\s*amdgcn)", RE2::Latin1);
  RE2::GlobalReplace(&text, kIsaName, " ISA name: amdgcn");
  const std::string report = text;
  std::vector<Sighting> sightings;
  for (const Tool& tool : Tools()) {
    if (tool.Wrote(report)) tool.Read(report, tables, sightings, text);
  }
  return sightings;
}

}  // namespace gfxdepot::gpu
