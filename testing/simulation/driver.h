// The parts of the preloaded library that stands in for the kernel driver:
//   driver_libc.cc   the calls through which the runtime reaches the kernel
//   driver_kfd.cc    the answers of /dev/kfd
//   driver_queue.cc  the GPU's command processor
//   twins.cc         its kernels

#ifndef GFXDEPOT_TESTING_SIMULATION_DRIVER_H_
#define GFXDEPOT_TESTING_SIMULATION_DRIVER_H_

#include <cstdint>
#include <string>

#include "testing/simulation/host_layout.h"

struct kfd_ioctl_create_queue_args;

namespace gfxdepot::simulation {

// A file in the host's folder.
std::string HostFile(const std::string& name);

// As it was when this process first asked.
Fault HostFault();
Fault FaultOf(uint32_t gpu_id);

// Returns 0, or an error number.
int AnswerKfd(uint32_t request, void* argument);

// Retires the queue's packets on a thread until it is destroyed.
uint32_t CreateQueue(const kfd_ioctl_create_queue_args& queue);
void DestroyQueue(uint32_t id);

struct Launch {
  std::string kernel;
  const void* arguments;
  uint32_t items;
  // One work-item does nothing.
  bool faulty;
};

// Does nothing for a kernel that has no twin.
void RunTwin(const Launch& launch);

// The simulated GPU shares the process's addresses.
template <typename T>
T* At(uint64_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace gfxdepot::simulation

#endif  // GFXDEPOT_TESTING_SIMULATION_DRIVER_H_
