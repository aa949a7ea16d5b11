#include <dlfcn.h>
#include <hsa/amd_hsa_signal.h>
#include <hsa/hsa.h>
#include <linux/kfd_ioctl.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>
#include <thread>

#include "testing/simulation/driver.h"

namespace gfxdepot::simulation {
namespace {

using Packet = hsa_kernel_dispatch_packet_t;

struct Registry {
  std::mutex mutex;
  std::map<uint64_t, std::string> kernel_names;
  std::map<uint32_t, std::jthread> queues;
  uint32_t next_queue = 0;
};

// Never destroyed: the runtime still uses its queues while the process exits.
Registry& TheRegistry() {
  static auto& registry = *new Registry;
  return registry;
}

// Empty for the copying kernels that ROCr assembles itself.
std::string KernelName(uint64_t kernel_object) {
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  return registry.kernel_names[kernel_object];
}

std::atomic_ref<int64_t> ValueOf(hsa_signal_t signal) {
  return std::atomic_ref(
      const_cast<int64_t&>(At<amd_signal_t>(signal.handle)->value));
}

// Its arguments are a source and a destination for each phase of the copy, then
// for its end. Equally aligned buffers take four phases, and others two.
void RunRocrCopy(const uint64_t* bounds) {
  const size_t end = bounds[0] % 4 == bounds[1] % 4 ? 8 : 4;
  const uint64_t size = bounds[end] - bounds[0];
  // Its fill kernel, which has other arguments, fails this test.
  if (size != bounds[end + 1] - bounds[1]) return;
  std::memmove(At<void>(bounds[1]), At<void>(bounds[0]), size);
}

// The arguments of HIP 6's __amd_rocclr_copyBuffer.
struct HipCopy {
  const char* source;
  char* destination;
  uint64_t units;
  uint32_t remainder;
  uint32_t unit_size;
  char* end_of_units;
};

void Dispatch(const Packet& packet, Fault fault) {
  const std::string kernel = KernelName(packet.kernel_object);
  if (kernel.empty()) {
    return RunRocrCopy(static_cast<const uint64_t*>(packet.kernarg_address));
  }
  if (kernel == "__amd_rocclr_copyBuffer") {
    const auto& copy = *static_cast<const HipCopy*>(packet.kernarg_address);
    std::memmove(copy.destination, copy.source,
                 copy.end_of_units - copy.destination + copy.remainder);
    return;
  }
  if (kernel.starts_with("__amd_rocclr_")) return;

  std::ofstream(HostFile(kLaunchFile), std::ios::app) << kernel + "\n";
  if (fault == Fault::kCrash) {
    // As ROCr does when the driver reports one.
    std::fputs("Memory access fault by the simulated GPU\n", stderr);
    std::abort();
  }
  while (fault == Fault::kHang) {
    std::this_thread::sleep_for(std::chrono::hours(1));
  }
  RunTwin({kernel, packet.kernarg_address, packet.grid_size_x,
           fault == Fault::kWrongResults});
}

bool IsBlocked(const hsa_barrier_and_packet_t& barrier) {
  return std::ranges::any_of(barrier.dep_signal, [](hsa_signal_t signal) {
    return signal.handle != 0 && ValueOf(signal) != 0;
  });
}

// Whether there was a packet that could be retired.
bool RetireNext(const kfd_ioctl_create_queue_args& queue) {
  const std::atomic_ref read(*At<uint64_t>(queue.read_pointer_address));
  const std::atomic_ref written(*At<uint64_t>(queue.write_pointer_address));
  if (read >= written) return false;
  Packet& packet = At<Packet>(
      queue.ring_base_address)[read % (queue.ring_size / sizeof(Packet))];
  const std::atomic_ref header(packet.header);
  const int type = header & 0xff;
  if (type == HSA_PACKET_TYPE_INVALID ||
      (type == HSA_PACKET_TYPE_BARRIER_AND &&
       IsBlocked(reinterpret_cast<const hsa_barrier_and_packet_t&>(packet)))) {
    return false;
  }
  if (type == HSA_PACKET_TYPE_KERNEL_DISPATCH) {
    Dispatch(packet, FaultOf(queue.gpu_id));
  }
  const hsa_signal_t completion = packet.completion_signal;
  header = HSA_PACKET_TYPE_INVALID;
  ++read;
  if (completion.handle != 0) --ValueOf(completion);
  return true;
}

}  // namespace

uint32_t CreateQueue(const kfd_ioctl_create_queue_args& queue) {
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  registry.queues[registry.next_queue] =
      std::jthread([queue](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
          if (RetireNext(queue)) continue;
          std::this_thread::sleep_for(std::chrono::microseconds(200));
        }
      });
  return registry.next_queue++;
}

void DestroyQueue(uint32_t id) {
  Registry& registry = TheRegistry();
  std::jthread joined_after_the_lock;
  const std::lock_guard lock(registry.mutex);
  joined_after_the_lock = std::move(registry.queues[id]);
}

// A packet names its kernel by address alone, so this notes which name each
// address has as HIP asks ROCr for it.
extern "C" __attribute__((visibility("default"))) hsa_status_t
hsa_executable_symbol_get_info(hsa_executable_symbol_t symbol,
                               hsa_executable_symbol_info_t attribute,
                               void* value) {
  static const auto real =
      reinterpret_cast<decltype(&hsa_executable_symbol_get_info)>(
          dlsym(dlopen("libhsa-runtime64.so.1", RTLD_LAZY | RTLD_NOLOAD),
                "hsa_executable_symbol_get_info"));
  const hsa_status_t status = real(symbol, attribute, value);
  if (status != HSA_STATUS_SUCCESS ||
      attribute != HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT) {
    return status;
  }
  uint32_t length = 0;
  real(symbol, HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH, &length);
  std::string name(length, '\0');
  real(symbol, HSA_EXECUTABLE_SYMBOL_INFO_NAME, name.data());
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  registry.kernel_names[*static_cast<uint64_t*>(value)] =
      name.substr(0, name.rfind(".kd"));
  return status;
}

}  // namespace gfxdepot::simulation
