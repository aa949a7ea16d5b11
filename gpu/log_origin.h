// What a text shows of the machine and the program that it comes from.

#ifndef GFXDEPOT_GPU_LOG_ORIGIN_H_
#define GFXDEPOT_GPU_LOG_ORIGIN_H_

#include <string>

#include "gpu/identify.h"

namespace gfxdepot::gpu {

// A Reading with its `os`, `override_processor`, `program` and versions.
Reading ReadOrigin(const std::string& text);

// Whether a variable hides or reorders GPUs, so that the numbers in the text
// are not those that the variable takes.
bool FiltersDevices(const std::string& text);

// The maker of a GPU in the text that is not AMD's, or nothing.
std::string OtherVendorIn(const std::string& text);

// The command that a shell says it did not find, or nothing.
std::string MissingCommandIn(const std::string& text);

}  // namespace gfxdepot::gpu

#endif  // GFXDEPOT_GPU_LOG_ORIGIN_H_
