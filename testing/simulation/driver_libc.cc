// A device is an empty memory file here, known by its name. That keeps `close`,
// `dup` and `fork` right with no bookkeeping.

#undef _FORTIFY_SOURCE

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <libdrm/amdgpu.h>
#include <semaphore.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <string>
#include <string_view>

#include "testing/simulation/driver.h"

namespace gfxdepot::simulation {
namespace {

template <typename Function>
Function* Next(Function& /*own*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

int OpenDevice() { return memfd_create("simulated-gpu", MFD_CLOEXEC); }

// Allocators call mmap, so this must not allocate.
bool IsDevice(int descriptor) {
  if (descriptor < 0) return false;
  std::array<char, 32> link{};
  std::array<char, 32> target{};
  std::snprintf(link.data(), link.size(), "/proc/self/fd/%d", descriptor);
  return readlink(link.data(), target.data(), target.size() - 1) > 0 &&
         std::string_view(target.data()).starts_with("/memfd:simulated-gpu");
}

std::string Redirected(std::string_view path) {
  constexpr std::string_view kTopology =
      "/sys/devices/virtual/kfd/kfd/topology";
  if (!path.starts_with(kTopology)) return std::string(path);
  return HostFile(kTopologyFolder).append(path.substr(kTopology.size()));
}

int Open(const char* path, int flags, mode_t mode) {
  const std::string_view name = path;
  if (name != "/dev/kfd" && !name.starts_with("/dev/dri/renderD")) {
    return Next(open, "open")(Redirected(name).c_str(), flags, mode);
  }
  const Fault fault = HostFault();
  if (fault != Fault::kNoDriver && fault != Fault::kNoPermission) {
    return OpenDevice();
  }
  errno = fault == Fault::kNoDriver ? ENOENT : EACCES;
  return -1;
}

}  // namespace
}  // namespace gfxdepot::simulation

namespace simulation = gfxdepot::simulation;

// NOLINTBEGIN(google-runtime-int, readability-identifier-naming): C's names.
#pragma GCC visibility push(default)
extern "C" {

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = __OPEN_NEEDS_MODE(flags) ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return simulation::Open(path, flags, mode);
}

FILE* fopen(const char* path, const char* mode) {
  return simulation::Next(fopen, "fopen")(simulation::Redirected(path).c_str(),
                                          mode);
}

int open64(const char* path, int flags, ...) __attribute__((alias("open")));
FILE* fopen64(const char* path, const char* mode)
    __attribute__((alias("fopen")));

DIR* opendir(const char* path) {
  return simulation::Next(opendir,
                          "opendir")(simulation::Redirected(path).c_str());
}

int ioctl(int descriptor, unsigned long request, ...) noexcept {
  va_list rest;
  va_start(rest, request);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  if (!simulation::IsDevice(descriptor)) {
    return syscall(SYS_ioctl, descriptor, request, argument);
  }
  const int error = simulation::AnswerKfd(request, argument);
  if (error == 0) return 0;
  errno = error;
  return -1;
}

// Doorbells, event pages and the GPU's memory are all plain memory.
void* mmap(void* address, size_t size, int access, int flags, int descriptor,
           off_t offset) noexcept {
  if (simulation::IsDevice(descriptor)) {
    access = PROT_READ | PROT_WRITE;
    flags = (flags & MAP_FIXED) | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    descriptor = -1;
    offset = 0;
  }
  return simulation::At<void>(
      syscall(SYS_mmap, address, size, access, flags, descriptor, offset));
}

// The runtime's one semaphore guards performance counters, and is shared by the
// whole machine: a test that is killed while holding it would stop all others.
sem_t* sem_open(const char* /*name*/, int /*flags*/, ...) noexcept {
  errno = ENOSYS;
  return SEM_FAILED;
}

// libdrm, which the runtime asks for the card's name and clock.

int drmOpenRender(int /*minor*/) { return simulation::OpenDevice(); }
int drmClose(int descriptor) { return close(descriptor); }

int amdgpu_device_initialize(int /*descriptor*/, uint32_t* /*major*/,
                             uint32_t* /*minor*/,
                             amdgpu_device_handle* device) {
  *device = simulation::At<amdgpu_device>(simulation::OpenDevice());
  return 0;
}

int amdgpu_device_get_fd(amdgpu_device_handle device) {
  return reinterpret_cast<intptr_t>(device);
}

int amdgpu_device_deinitialize(amdgpu_device_handle /*device*/) { return 0; }

const char* amdgpu_get_marketing_name(amdgpu_device_handle /*device*/) {
  return "Simulated GPU";
}

int amdgpu_query_gpu_info(amdgpu_device_handle /*device*/,
                          amdgpu_gpu_info* info) {
  *info = {};
  info->gpu_counter_freq = 100'000;
  return 0;
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(google-runtime-int, readability-identifier-naming)
