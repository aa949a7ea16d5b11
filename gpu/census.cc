#include "gpu/census.h"

#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "gpu/lspci.h"
#include "gpu/name_mentions.h"

// 1. Sightings on one seat are folded together. A seat that changes hands
//    begins a new roll call, as when a program starts again with a GPU hidden.
// 2. Each joins the GPU that it agrees with, or is a new one.
// 3. A GPU of which only an arch or a stock name is known is paired with one
//    that it may be.
// 4. GPUs that were seen more weakly than others are dropped.

namespace gfxdepot::gpu {
namespace {

struct Gpu {
  Sighting seen;
  // What its name allows; and what its PCI id, or else its name, does.
  ProcessorSet named;
  ProcessorSet hardware;
  // The position of its first sighting.
  size_t first = 0;
  // Its index in each roll call that it is in.
  std::map<size_t, size_t> seats = {};
};

struct RollCall {
  bool runtime = false;
  bool bus = false;
  std::map<size_t, Gpu> entries = {};
};

ProcessorSet Common(ProcessorSet a, const ProcessorSet& b) {
  std::erase_if(a, [&](const Processor& one) { return !b.contains(one); });
  return a;
}

std::optional<Processor> Printed(const Gpu& gpu) {
  if (!gpu.seen.printed) return std::nullopt;
  return gpu.seen.printed->processor();
}

// Empty if either has no address. rocminfo does not print the PCI domain.
std::optional<bool> SameAddress(const Gpu& a, const Gpu& b) {
  const absl::string_view x = a.seen.pci_address;
  const absl::string_view y = b.seen.pci_address;
  if (x.empty() || y.empty()) return std::nullopt;
  const bool domainless =
      absl::StartsWith(x, "0000") || absl::StartsWith(y, "0000");
  return domainless ? x.substr(4) == y.substr(4) : x == y;
}

enum class Likeness { kDiffer, kUnknown, kArch, kHardware, kName, kAddress };

Likeness Compare(const Gpu& a, const Gpu& b) {
  if (const std::optional<bool> same = SameAddress(a, b)) {
    return *same ? Likeness::kAddress : Likeness::kDiffer;
  }
  if (a.seen.device_id && b.seen.device_id) {
    return a.seen.device_id == b.seen.device_id ? Likeness::kName
                                                : Likeness::kDiffer;
  }
  if (!a.hardware.empty() && !b.hardware.empty()) {
    if (Common(a.hardware, b.hardware).empty()) return Likeness::kDiffer;
    return a.seen.name == b.seen.name ? Likeness::kName : Likeness::kHardware;
  }
  const std::optional<Processor> x = Printed(a);
  const std::optional<Processor> y = Printed(b);
  if ((x && (x == y || b.hardware.contains(*x))) ||
      (y && a.hardware.contains(*y))) {
    return Likeness::kArch;
  }
  if (x && y) return Likeness::kDiffer;
  return !a.seen.name.empty() && a.seen.name == b.seen.name
             ? Likeness::kArch
             : Likeness::kUnknown;
}

bool OnOneRollCall(const Gpu& a, const Gpu& b) {
  const bool fewer = a.seats.size() < b.seats.size();
  return std::ranges::any_of((fewer ? a : b).seats, [&](const auto& seat) {
    return (fewer ? b : a).seats.contains(seat.first);
  });
}

void Absorb(const Gpu& from, Gpu& into) {
  Sighting& seen = into.seen;
  // An arch that the hardware contradicts is news: it shows an override.
  if (from.seen.printed &&
      (!seen.printed || (from.seen.strength == Strength::kStated &&
                         into.hardware.contains(seen.printed->processor()) &&
                         Printed(from) != Printed(into)))) {
    seen.printed = from.seen.printed;
  }
  if (seen.pci_address.empty()) seen.pci_address = from.seen.pci_address;
  if (seen.node == 0) seen.node = from.seen.node;
  const ProcessorSet both = Common(into.named, from.named);
  const bool implied = from.seen.strength == Strength::kImplied;
  if (implied && (seen.device_id || !into.seen.name.empty()) &&
      into.hardware.size() == 1) {
    // The CPU's name adds nothing.
  } else if (seen.name.empty() ||
             (into.named.empty() && !from.named.empty() && !seen.device_id)) {
    seen.name = from.seen.name;
    into.named = from.named;
  } else if (!both.empty() && both != into.named) {
    absl::StrAppend(&seen.name, ", ", from.seen.name);
    into.named = both;
  }
  if (!seen.device_id && from.seen.device_id) {
    seen.device_id = from.seen.device_id;
    if (!from.hardware.empty()) into.hardware = from.hardware;
  } else if (!seen.device_id || into.hardware.empty()) {
    into.hardware = into.named;
  }
  seen.strength = std::max(seen.strength, from.seen.strength);
  if (!implied) into.first = std::min(into.first, from.first);
  into.seats.insert(from.seats.begin(), from.seats.end());
}

class Counter {
 public:
  Counter(const OverrideFacts& override_facts, const Tables& tables)
      : override_(override_facts), tables_(tables) {}

  std::optional<Census> Count(const std::vector<Sighting>& sightings) {
    for (size_t i = 0; i < sightings.size(); ++i) Fold(sightings[i], i);
    for (RollCall& call : calls_) {
      for (auto& [index, gpu] : call.entries) {
        if (!Admit(std::move(gpu))) return std::nullopt;
      }
    }
    std::ranges::sort(loose_, [](const Gpu& a, const Gpu& b) {
      return std::tie(b.seen.strength, a.first) <
             std::tie(a.seen.strength, b.first);
    });
    for (Gpu& gpu : loose_) {
      if (!Admit(std::move(gpu))) return std::nullopt;
    }
    PairUp();
    Census census;
    census.false_claims = DropWeak();
    census.runtime_order = Sort();
    for (Gpu& gpu : gpus_) census.gpus.push_back(std::move(gpu.seen));
    return census;
  }

 private:
  void Fold(const Sighting& sighting, size_t position) {
    auto [named, is_new] = names_.try_emplace(sighting.name);
    if (is_new) named->second = ProcessorsNamed(sighting.name, tables_);
    Gpu gpu = {sighting, named->second, named->second, position};
    if (sighting.device_id) {
      if (const Chip* chip = tables_.FindByPciId(*sighting.device_id)) {
        gpu.hardware = {chip->processor};
      }
    }
    if (!sighting.seat) {
      loose_.push_back(std::move(gpu));
      return;
    }
    const Seat& seat = *sighting.seat;
    const auto open = open_calls_.find(seat.roster);
    bool begins = open == open_calls_.end();
    if (!begins) {
      std::map<size_t, Gpu>& entries = calls_[open->second].entries;
      if (const auto held = entries.find(seat.index); held != entries.end()) {
        begins = ChangesHands(held->second, gpu);
        if (!begins) return Absorb(gpu, held->second);
      }
    }
    if (begins) {
      open_calls_[seat.roster] = calls_.size();
      calls_.push_back({seat.runtime, seat.roster == kBusRoster});
    }
    const size_t call = open_calls_[seat.roster];
    gpu.seats[call] = seat.index;
    calls_[call].entries.emplace(seat.index, std::move(gpu));
  }

  static bool ChangesHands(const Gpu& held, const Gpu& next) {
    const Likeness likeness = Compare(held, next);
    return likeness == Likeness::kDiffer ||
           (likeness == Likeness::kUnknown && !held.seen.name.empty() &&
            !next.seen.name.empty());
  }

  // False if there are too many.
  bool Admit(Gpu gpu) {
    Gpu* twin = nullptr;
    Likeness best = Likeness::kUnknown;
    for (Gpu& known : gpus_) {
      if (OnOneRollCall(gpu, known)) continue;
      const Likeness likeness = Compare(known, gpu);
      if (likeness > best) twin = &known;
      best = std::max(best, likeness);
    }
    if (twin != nullptr) {
      Absorb(gpu, *twin);
    } else {
      gpus_.push_back(std::move(gpu));
    }
    return gpus_.size() <= kMaxDevices;
  }

  bool Integrated(const Gpu& gpu) const {
    if (!gpu.hardware.empty()) {
      return tables_.IsIntegrated(*gpu.hardware.begin());
    }
    return gpu.seen.printed &&
           tables_.IsIntegrated(gpu.seen.printed->processor());
  }

  // How likely it is that `gpu`, whose hardware is not known, is `other`: 0 if
  // it is not.
  int Odds(const Gpu& gpu, const Gpu& other) const {
    if (OnOneRollCall(gpu, other) || SameAddress(gpu, other) == false) return 0;
    const std::optional<Processor> arch = Printed(gpu);
    if (other.seen.strength == Strength::kImplied) {
      const bool tells = arch && arch != override_.shown;
      return IsStockName(gpu.seen.name) && !tells && Integrated(other) ? 1 : 0;
    }
    if (!arch) return OddsOfName(gpu, other);
    if (other.seen.strength == Strength::kPassing) {
      return arch == override_.shown ? 1 : 0;
    }
    if (other.seen.printed) {
      return arch == override_.shown ? 1 : 0;
    }
    if (other.hardware.empty()) return 0;
    const int preference = Integrated(other) ? 2 : 3;
    if (arch == override_.shown) return preference;
    // Otherwise only an override that the text does not show would explain it.
    if (!override_.possible || override_.shown ||
        gpu.seen.strength == Strength::kPassing ||
        (tables_.IsIntegrated(*arch) && !Integrated(other))) {
      return 0;
    }
    const bool on_bus = std::ranges::any_of(
        other.seats, [&](const auto& seat) { return calls_[seat.first].bus; });
    if (arch->generation() == other.hardware.begin()->generation()) {
      return preference + 2;
    }
    return !tables_.IsIntegrated(*arch) &&
                   (on_bus || gpu.seen.strength == Strength::kClaimed)
               ? preference
               : 0;
  }

  // For a GPU with no arch either.
  int OddsOfName(const Gpu& gpu, const Gpu& other) const {
    const bool stock = IsStockName(gpu.seen.name);
    if (gpu.seen.strength == Strength::kImplied) return 0;
    if (other.seen.name.empty() || IsStockName(other.seen.name)) {
      if (stock && Integrated(other)) return 5;
      return other.hardware.empty() ? 4 : 3;
    }
    if (!stock) return 0;
    if (Integrated(other)) return 3;
    // Linux gives this name to any card that is newer than its list of names,
    // and Windows only to integrated GPUs.
    return absl::StrContains(gpu.seen.name, "(TM)") ? 0 : 2;
  }

  void PairUp() {
    // Names first, as a name and an arch that are both unexplained belong
    // together.
    for (const bool with_arch : {false, true}) {
      for (size_t i = gpus_.size(); i-- > 0;) {
        const Gpu& gpu = gpus_[i];
        if (!gpu.hardware.empty() || Printed(gpu).has_value() != with_arch) {
          continue;
        }
        Gpu* partner = nullptr;
        int best = 0;
        for (Gpu& other : gpus_) {
          const int odds = &other == &gpu ? 0 : Odds(gpu, other);
          if (odds > best) partner = &other;
          best = std::max(best, odds);
        }
        if (partner == nullptr) continue;
        if (partner->seen.strength == Strength::kImplied) {
          partner->first = gpu.first;
        }
        Absorb(gpu, *partner);
        gpus_.erase(gpus_.begin() + static_cast<ptrdiff_t>(i));
      }
    }
  }

  // Gives the false claims.
  ProcessorSet DropWeak() {
    Strength strongest = Strength::kImplied;
    for (const Gpu& gpu : gpus_) {
      strongest = std::max(strongest, gpu.seen.strength);
    }
    ProcessorSet claims;
    std::erase_if(gpus_, [&](const Gpu& gpu) {
      const std::optional<Processor> arch = Printed(gpu);
      if (gpu.seen.strength == strongest) return false;
      if (gpu.seen.strength == Strength::kClaimed && arch &&
          arch != override_.shown) {
        claims.insert(*arch);
      }
      return true;
    });
    // Several GPUs in passing are a discussion, and no machine.
    if (strongest == Strength::kPassing && gpus_.size() > 1) gpus_.clear();
    return claims;
  }

  // Whether the order is the runtime's.
  bool Sort() {
    std::ranges::sort(gpus_, {}, &Gpu::first);
    std::optional<size_t> chosen;
    for (size_t call = 0; call < calls_.size(); ++call) {
      if (calls_[call].entries.size() != gpus_.size()) continue;
      if (!chosen || (calls_[call].runtime && !calls_[*chosen].runtime)) {
        chosen = call;
      }
    }
    if (!chosen || gpus_.empty()) return false;
    std::ranges::sort(gpus_, {},
                      [&](const Gpu& gpu) { return gpu.seats.at(*chosen); });
    return calls_[*chosen].runtime &&
           gpus_.back().seats.at(*chosen) == gpus_.size() - 1;
  }

  const OverrideFacts& override_;
  const Tables& tables_;
  std::map<std::string, ProcessorSet> names_;
  std::vector<RollCall> calls_;
  // For each roster, its latest roll call.
  std::map<std::string, size_t> open_calls_;
  // The sightings that have no seat.
  std::vector<Gpu> loose_;
  std::vector<Gpu> gpus_;
};

}  // namespace

std::optional<Census> TakeCensus(const std::vector<Sighting>& sightings,
                                 const OverrideFacts& override_facts,
                                 const Tables& tables) {
  return Counter(override_facts, tables).Count(sightings);
}

}  // namespace gfxdepot::gpu
