#include "cli/host/order_flags.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/text.h"

namespace gfxdepot::cli {

OrderFlags::OrderFlags(Flags& flags) : gpu(flags), depot(flags) {
  flags.Add("--device", &machine.devices,
            "Decide for a machine with this GPU, not for this host: a "
            "name, a PCI id or an arch; may be repeated",
            "GPU");
  flags.AddChoice("--os", &machine.os,
                  "That machine's system; by default this one's",
                  {"linux", "windows"});
  flags.Add("--hip", &machine.hip_version,
            "That machine's HIP version; the default matches any", "VERSION");
}

std::string OrderFlags::Holds(const std::set<std::string>& names) const {
  return absl::StrCat(
      depot.from_archive() ? "the archive" : "the channel " + depot.channel(),
      " holds ", names.empty() ? "nothing" : absl::StrJoin(names, ", "));
}

absl::Status OrderFlags::Complete(const client::VettedOffer& offer,
                                  client::Order& order) const {
  ASSIGN_OR_RETURN(order.profile,
                   agent::MachineProfile(machine, gpu.Options(), offer.rules(),
                                         order.notes));
  const std::set<std::string> names = policy::NamesOf(offer.shortlist());
  if (names.empty() || std::ranges::any_of(order.builds, [&](auto& build) {
        return !names.contains(build.name);
      })) {
    order.notes.push_back(ValidUtf8("Note that " + Holds(names) + "."));
  }
  return absl::OkStatus();
}

}  // namespace gfxdepot::cli
