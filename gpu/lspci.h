// Reads the output of lspci.

#ifndef GFXDEPOT_GPU_LSPCI_H_
#define GFXDEPOT_GPU_LSPCI_H_

#include <string>
#include <vector>

#include "gpu/sighting.h"
#include "gpu/tables.h"

namespace gfxdepot::gpu {

// The roster of the devices on the bus, which no runtime has filtered.
inline constexpr char kBusRoster[] = "lspci";

// AMD's display devices and accelerators. Their entries are blanked in `text`.
std::vector<Sighting> TakeLspci(std::string& text, const Tables& tables);

}  // namespace gfxdepot::gpu

#endif  // GFXDEPOT_GPU_LSPCI_H_
