#include <linux/kfd_ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <set>
#include <thread>

#include "testing/simulation/driver.h"

namespace gfxdepot::simulation {
namespace {

constexpr uint64_t kPageSize = 4096;

struct FaultSetting {
  Fault fault = Fault::kNone;
  std::set<uint32_t> gpu_ids;
};

const FaultSetting& Setting() {
  static const FaultSetting& setting = *[] {
    auto* read = new FaultSetting;
    std::ifstream file(HostFile(kFaultFile));
    int number = 0;
    file >> number;
    read->fault = static_cast<Fault>(number);
    for (uint32_t id = 0; file >> id;) read->gpu_ids.insert(id);
    return read;
  }();
  return setting;
}

uint32_t GpuCount() {
  const std::string nodes = HostFile(kTopologyFolder) + "/nodes/";
  uint32_t count = 0;
  while (access((nodes + std::to_string(count + 1)).c_str(), F_OK) == 0) {
    ++count;
  }
  return count;
}

int Answer(kfd_ioctl_get_version_args& version) {
  version = {.major_version = 1, .minor_version = 11};
  return 0;
}

int Answer(kfd_ioctl_get_process_apertures_new_args& request) {
  constexpr uint64_t kLocal = uint64_t{1} << 48;
  constexpr uint64_t kScratch = uint64_t{2} << 48;
  request.num_of_nodes = GpuCount();
  auto* apertures = At<kfd_process_device_apertures>(
      request.kfd_process_device_apertures_ptr);
  for (uint32_t i = 0; apertures != nullptr && i < request.num_of_nodes; ++i) {
    apertures[i] = {.lds_base = kLocal,
                    .lds_limit = kLocal + UINT32_MAX,
                    .scratch_base = kScratch,
                    .scratch_limit = kScratch + UINT32_MAX,
                    .gpuvm_base = uint64_t{1} << 24,
                    .gpuvm_limit = (uint64_t{1} << 47) - 1,
                    .gpu_id = kGpuIdBase + 1 + i,
                    .pad = 0};
  }
  return 0;
}

int Answer(kfd_ioctl_get_clock_counters_args& clocks) {
  const std::chrono::nanoseconds now =
      std::chrono::steady_clock::now().time_since_epoch();
  clocks.gpu_clock_counter = now.count();
  clocks.cpu_clock_counter = now.count();
  clocks.system_clock_counter = now.count();
  clocks.system_clock_freq = std::nano::den;
  return 0;
}

int Answer(kfd_ioctl_alloc_memory_of_gpu_args& memory) {
  static std::atomic<uint64_t> last_handle;
  if ((memory.flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM) != 0) {
    if (FaultOf(memory.gpu_id) == Fault::kOutOfMemory) return ENOMEM;
    // The runtime has only reserved these addresses, and twins write to them.
    mprotect(At<void>(memory.va_addr), memory.size, PROT_READ | PROT_WRITE);
  }
  memory.handle = ++last_handle;
  if ((memory.flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR) == 0) {
    memory.mmap_offset = memory.handle * kPageSize;
  }
  return 0;
}

int Answer(kfd_ioctl_map_memory_to_gpu_args& mapping) {
  mapping.n_success = mapping.n_devices;
  return 0;
}

int Answer(kfd_ioctl_get_available_memory_args& memory) {
  memory.available = uint64_t{8} << 30;
  return 0;
}

int Answer(kfd_ioctl_create_event_args& event) {
  static std::atomic<uint32_t> last_id;
  event.event_id = ++last_id % KFD_SIGNAL_EVENT_LIMIT;
  event.event_slot_index = event.event_id;
  event.event_trigger_data = event.event_id;
  event.event_page_offset = kPageSize;
  return 0;
}

// No event is ever raised: the runtime looks at its signals after each wait.
int Answer(kfd_ioctl_wait_events_args& wait) {
  std::this_thread::sleep_for(std::chrono::milliseconds(1));
  wait.wait_result = KFD_IOC_WAIT_RESULT_TIMEOUT;
  return 0;
}

int Answer(kfd_ioctl_create_queue_args& queue) {
  constexpr uint64_t kDoorbellMapping = uint64_t{3} << 62;
  if (queue.queue_type != KFD_IOC_QUEUE_TYPE_COMPUTE_AQL) return EINVAL;
  queue.queue_id = CreateQueue(queue);
  queue.doorbell_offset = kDoorbellMapping | queue.queue_id * sizeof(uint64_t);
  return 0;
}

int Answer(kfd_ioctl_destroy_queue_args& queue) {
  DestroyQueue(queue.queue_id);
  return 0;
}

int Answer(kfd_ioctl_set_xnack_mode_args& mode) {
  // A negative mode asks for the current one.
  if (mode.xnack_enabled < 0) mode.xnack_enabled = 0;
  return 0;
}

template <typename Arguments>
int AnswerAs(void* argument) {
  return Answer(*static_cast<Arguments*>(argument));
}

}  // namespace

std::string HostFile(const std::string& name) {
  const char* folder = std::getenv(kHostVariable);
  return (folder != nullptr ? folder : "/nonexistent") + ("/" + name);
}

Fault HostFault() { return Setting().fault; }

Fault FaultOf(uint32_t gpu_id) {
  return Setting().gpu_ids.contains(gpu_id) ? Setting().fault : Fault::kNone;
}

int AnswerKfd(uint32_t request, void* argument) {
  // By number alone, since the arguments' sizes grow with the kernel.
  switch (_IOC_NR(request)) {
    case _IOC_NR(AMDKFD_IOC_GET_VERSION):
      return AnswerAs<kfd_ioctl_get_version_args>(argument);
    case _IOC_NR(AMDKFD_IOC_GET_PROCESS_APERTURES_NEW):
      return AnswerAs<kfd_ioctl_get_process_apertures_new_args>(argument);
    case _IOC_NR(AMDKFD_IOC_GET_CLOCK_COUNTERS):
      return AnswerAs<kfd_ioctl_get_clock_counters_args>(argument);
    case _IOC_NR(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU):
      return AnswerAs<kfd_ioctl_alloc_memory_of_gpu_args>(argument);
    case _IOC_NR(AMDKFD_IOC_MAP_MEMORY_TO_GPU):
    case _IOC_NR(AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU):
      return AnswerAs<kfd_ioctl_map_memory_to_gpu_args>(argument);
    case _IOC_NR(AMDKFD_IOC_AVAILABLE_MEMORY):
      return AnswerAs<kfd_ioctl_get_available_memory_args>(argument);
    case _IOC_NR(AMDKFD_IOC_CREATE_EVENT):
      return AnswerAs<kfd_ioctl_create_event_args>(argument);
    case _IOC_NR(AMDKFD_IOC_WAIT_EVENTS):
      return AnswerAs<kfd_ioctl_wait_events_args>(argument);
    case _IOC_NR(AMDKFD_IOC_CREATE_QUEUE):
      return AnswerAs<kfd_ioctl_create_queue_args>(argument);
    case _IOC_NR(AMDKFD_IOC_DESTROY_QUEUE):
      return AnswerAs<kfd_ioctl_destroy_queue_args>(argument);
    case _IOC_NR(AMDKFD_IOC_SET_XNACK_MODE):
      return AnswerAs<kfd_ioctl_set_xnack_mode_args>(argument);
    case _IOC_NR(AMDKFD_IOC_SVM):
      return EINVAL;
    default:
      return 0;
  }
}

}  // namespace gfxdepot::simulation
