#include "gpu/tables.h"

#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "gpu/data.h"
#include "gpu/tsv.h"

namespace gfxdepot::gpu {
namespace {

using Verdict = Substitution::Verdict;

Processor Named(const std::string& name) {
  return Processor::Parse(name).value();
}

ProcessorSet NamedSet(const std::string& cell) {
  ProcessorSet processors;
  for (const std::string& name : List(cell)) processors.insert(Named(name));
  return processors;
}

absl::StatusOr<Processor> ParseConcrete(absl::string_view name) {
  ASSIGN_OR_RETURN(Processor processor, Processor::Parse(name));
  if (processor.generic()) {
    return absl::InvalidArgumentError(absl::StrCat(
        name, " is generic; name the processor of a device, such as gfx1030"));
  }
  return processor;
}

// A feature's two bits in e_flags, from code object v4 on.
Feature FeatureOfBits(uint32_t bits) {
  if (bits < 2) return Feature::kAny;
  return bits == 2 ? Feature::kOff : Feature::kOn;
}

// Code object v3 has one bit, and no way to say "any".
Feature FeatureOfBit(bool supported, uint32_t bit) {
  if (!supported) return Feature::kAny;
  return bit == 0 ? Feature::kOff : Feature::kOn;
}

}  // namespace

const std::vector<KnownLibrary>& KnownLibraries() {
  static const auto* const libraries = [] {
    auto* loaded = new std::vector<KnownLibrary>;
    for (Cells& row : Rows(LibrariesTsv())) {
      std::ranges::replace(row, std::string("-"), std::string());
      const std::pair<std::string, std::string> file =
          absl::StrSplit(row.at(3), '=');
      loaded->push_back({row.at(0), row.at(1), row.at(2), file.first,
                         file.second, row.at(4), row.at(5) == "yes"});
    }
    return loaded;
  }();
  return *libraries;
}

const KnownLibrary* FindKnownLibrary(absl::string_view name) {
  for (const KnownLibrary& library : KnownLibraries()) {
    if (library.name == name) return &library;
  }
  return nullptr;
}

const Tables& Tables::Builtin() {
  static const Tables* const tables = [] {
    auto* loaded = new Tables;
    loaded->LoadProcessors();
    loaded->LoadProducts();
    loaded->LoadSubstitutions();
    return loaded;
  }();
  return *tables;
}

void Tables::LoadProcessors() {
  for (const Cells& row : Rows(ProcessorsTsv())) {
    ProcessorInfo info = {
        .processor = Named(row.at(0)),
        .family = row.at(2),
        .mach = static_cast<uint32_t>(std::stoul(row.at(1), nullptr, 16)),
        .integrated = row.at(3) == "apu",
        .sramecc = absl::StrContains(row.at(4), "sramecc"),
        .xnack = absl::StrContains(row.at(4), "xnack"),
        .wave_size = std::stoi(row.at(5)),
        .registers = row.at(6) == "-" ? 0 : std::stoi(row.at(6)),
        .capabilities = List(row.at(8))};
    if (row.at(7) != "-") info.generic = Named(row.at(7));
    processors_.emplace(info.processor, info);
  }
}

void Tables::LoadProducts() {
  for (const Cells& row : Rows(ChipsTsv())) {
    const Chip chip = {Named(row.at(0)), row.at(1)};
    for (const std::string& id : List(row.at(2))) {
      chips_.emplace(std::stoul(id, nullptr, 16), chip);
    }
  }
  for (const Cells& row : Rows(NamesTsv())) {
    const ProcessorSet processors = NamedSet(row.at(0));
    for (const std::string& name : List(row.at(1))) {
      names_.Add(name, processors);
    }
  }
  for (const Cells& row : Rows(CpusTsv())) {
    names_.AddCpu(row.at(1), NamedSet(row.at(0)));
  }
}

void Tables::LoadSubstitutions() {
  const std::map<std::string, Verdict> verdicts = {
      {"safe", Verdict::kSafe},
      {"opt-in", Verdict::kOptIn},
      {"registers", Verdict::kRegisters},
      {"unsafe", Verdict::kUnsafe},
      {"never", Verdict::kNever}};
  for (const Cells& row : Rows(SubstitutionsTsv())) {
    const Verdict verdict = verdicts.at(row.at(2));
    for (const Processor& device : NamedSet(row.at(0))) {
      std::vector<Substitution>& rules = substitutions_[device];
      for (const std::string& name : List(row.at(1))) {
        const Processor code = Named(name);
        if (code != device &&
            std::ranges::count(rules, code, &Substitution::code) == 0) {
          rules.push_back(
              {code, verdict, row.at(3), verdict == Verdict::kSafe});
        }
      }
    }
  }
}

absl::StatusOr<Tables> Tables::With(const v1::GpuRules& rules) {
  Tables tables = Builtin();
  const absl::Status status = tables.AddAll(rules);
  if (!status.ok()) return WithReason(status, "BAD_GPU_RULE");
  return tables;
}

Tables Tables::WithUsable(const v1::GpuRules& rules) {
  Tables tables = Builtin();
  tables.AddAll(rules).IgnoreError();
  return tables;
}

absl::Status Tables::AddAll(const v1::GpuRules& rules) {
  absl::Status status;
  for (const auto& added : rules.processors()) status.Update(Add(added));
  for (const auto& added : rules.products()) status.Update(Add(added));
  for (const auto& added : rules.opt_ins()) status.Update(Add(added));
  return status;
}

absl::Status Tables::Add(const v1::AddedProcessor& added) {
  ASSIGN_OR_RETURN(const Processor processor, ParseConcrete(added.name()));
  ProcessorInfo info = {.processor = processor,
                        .family = added.family(),
                        .integrated = added.integrated(),
                        .sramecc = true,
                        .xnack = true};
  if (!added.generic().empty()) {
    ASSIGN_OR_RETURN(info.generic, Processor::Parse(added.generic()));
    if (!info.generic->generic() ||
        info.generic->generation() != processor.generation()) {
      return absl::InvalidArgumentError(
          absl::StrCat(added.generic(), " is not a generic processor of ",
                       processor.name(), "'s generation"));
    }
  }
  // Once a release knows the processor, its own facts win.
  processors_.emplace(processor, std::move(info));
  return absl::OkStatus();
}

absl::Status Tables::Add(const v1::AddedProduct& added) {
  static const RE2 kPciId("(?i)(?:1002:|0x)?([0-9a-f]{4})");
  static const RE2 kModelNumber(R"(\d)");
  ASSIGN_OR_RETURN(const Processor processor, ParseConcrete(added.processor()));
  if (added.name().empty() && added.pci_id().empty()) {
    return absl::InvalidArgumentError("a card needs a name, a PCI id or both");
  }
  if (!added.pci_id().empty()) {
    uint32_t id = 0;
    if (!RE2::FullMatch(added.pci_id(), kPciId, RE2::Hex(&id))) {
      return absl::InvalidArgumentError(absl::StrCat(
          "\"", added.pci_id(),
          "\" is not the PCI id of an AMD GPU; write it like 1002:744c"));
    }
    chips_.insert_or_assign(id, Chip{processor, added.name()});
  }
  if (RE2::PartialMatch(added.name(), kModelNumber)) {
    names_.Add(added.name(), {processor});
  } else if (added.pci_id().empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("\"", added.name(),
                     "\" has no model number, so other cards may share it; "
                     "give the card's PCI id"));
  }
  return absl::OkStatus();
}

absl::Status Tables::Add(const v1::SubstitutionOptIn& opt_in) {
  ASSIGN_OR_RETURN(const Processor device,
                   ParseConcrete(opt_in.device_processor()));
  ASSIGN_OR_RETURN(const Processor code,
                   ParseConcrete(opt_in.code_processor()));
  if (device == code) {
    return absl::InvalidArgumentError(
        absl::StrCat(device.name(), " runs its own code with no opt-in"));
  }
  const Substitution rule = Judge(device, code);
  if (rule.verdict == Verdict::kUnsafe || rule.verdict == Verdict::kNever) {
    return absl::InvalidArgumentError(
        absl::StrCat(code.name(), " code cannot be enabled on ", device.name(),
                     ": ", rule.reason));
  }
  std::ranges::find(substitutions_.at(device), code, &Substitution::code)
      ->enabled = true;
  return absl::OkStatus();
}

const ProcessorInfo* Tables::Find(const Processor& processor) const {
  const auto found = processors_.find(processor);
  return found == processors_.end() ? nullptr : &found->second;
}

bool Tables::IsIntegrated(const Processor& processor) const {
  const ProcessorInfo* info = Find(processor);
  return info != nullptr && info->integrated;
}

const Chip* Tables::FindByPciId(uint32_t device_id) const {
  const auto found = chips_.find(device_id);
  return found == chips_.end() ? nullptr : &found->second;
}

absl::StatusOr<Target> Tables::TargetOfElf(uint8_t abi_version,
                                           uint32_t flags) const {
  if (abi_version == 0) {
    return absl::UnimplementedError(
        "code object v2 is obsolete; rebuild with ROCm 4 or later");
  }
  const uint32_t mach = flags & 0xff;
  for (const auto& [processor, info] : processors_) {
    if (mach == 0 || info.mach != mach) continue;
    if (abi_version == 1) {
      return Target(processor, FeatureOfBit(info.sramecc, flags & 0x200),
                    FeatureOfBit(info.xnack, flags & 0x100));
    }
    return Target(processor, FeatureOfBits(flags >> 10 & 3),
                  info.xnack ? FeatureOfBits(flags >> 8 & 3) : Feature::kAny);
  }
  return absl::NotFoundError(absl::StrCat(
      "unknown processor 0x", absl::Hex(mach), " in a code object"));
}

bool Tables::Loads(const Target& device, const Target& code) const {
  if (!device.FeaturesAgree(code)) return false;
  if (code.processor() == device.processor() || code.processor().spirv()) {
    return true;
  }
  const ProcessorInfo* info = Find(device.processor());
  return info != nullptr && info->generic == code.processor();
}

const std::vector<Substitution>& Tables::SubstitutionsFor(
    const Processor& device) const {
  static const auto* const none = new std::vector<Substitution>;
  const auto found = substitutions_.find(device);
  return found == substitutions_.end() ? *none : found->second;
}

Substitution Tables::Judge(const Processor& device,
                           const Processor& code) const {
  const std::vector<Substitution>& rules = SubstitutionsFor(device);
  const auto rule = std::ranges::find(rules, code, &Substitution::code);
  if (rule != rules.end()) return *rule;
  if (device.generation() != code.generation()) {
    return {code, Verdict::kNever,
            "the two generations encode their instructions differently"};
  }
  return {code, Verdict::kUnsafe, "nothing shows that the pair is safe"};
}

void Tables::Describe(const Target& target, v1::Device& device) const {
  device.set_processor(target.processor().name());
  device.set_target(target.id());
  device.clear_candidates();
  const ProcessorInfo* info = Find(target.processor());
  if (info == nullptr) return;
  device.set_family(info->family);
  device.set_integrated(info->integrated);
  device.mutable_capabilities()->Assign(info->capabilities.begin(),
                                        info->capabilities.end());
}

}  // namespace gfxdepot::gpu
