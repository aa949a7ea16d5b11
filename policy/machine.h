// Telling machines apart by what their roots say of them.

#ifndef GFXDEPOT_POLICY_MACHINE_H_
#define GFXDEPOT_POLICY_MACHINE_H_

#include "absl/algorithm/container.h"
#include "proto/host_report.pb.h"

namespace gfxdepot::policy {

// What is not known of one of them does not tell them apart.
inline bool HardwareDiffers(const v1::Machine& a, const v1::Machine& b) {
  return !a.hardware().empty() && !b.hardware().empty() &&
         absl::c_find_first_of(a.hardware(), b.hardware()) ==
             a.hardware().end();
}

// A machine may get a new name, or new hardware, but not both at once.
inline bool IsAnotherMachine(const v1::Machine& a, const v1::Machine& b) {
  return a.host_name() != b.host_name() && HardwareDiffers(a, b);
}

}  // namespace gfxdepot::policy

#endif  // GFXDEPOT_POLICY_MACHINE_H_
