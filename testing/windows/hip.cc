// A stand-in for HIP 6 on Windows, whose GPUs GFXDEPOT_SIMULATED_HOST lists:
// "gfx1103,gfx1100". It loads only code for the current one, and runs a
// kernel's CPU twin in its place.

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/abi.h"
#include "testing/simulation/driver.h"

namespace {

namespace hip = gfxdepot::kernels::abi;

constexpr int kNoDevice = 100;
constexpr int kNoFile = 301;
constexpr int kNoSymbol = 500;

struct Gpu {
  std::string processor;
  int bus;
};

struct Extent {
  unsigned x, y, z;
};

struct Wrapper {
  uint64_t magic_and_version;
  const char* bundle;
};

std::vector<std::string> ListIn(const char* variable) {
  const char* text = std::getenv(variable);
  std::istringstream list(text != nullptr ? text : "");
  std::vector<std::string> items;
  for (std::string item; std::getline(list, item, ',');) items.push_back(item);
  return items;
}

std::vector<Gpu> VisibleGpus() {
  std::vector<Gpu> all;
  for (const std::string& processor : ListIn("GFXDEPOT_SIMULATED_HOST")) {
    all.push_back({processor, 3 + static_cast<int>(all.size())});
  }
  if (std::getenv("HIP_VISIBLE_DEVICES") == nullptr) return all;
  std::vector<Gpu> visible;
  for (const std::string& item : ListIn("HIP_VISIBLE_DEVICES")) {
    const size_t index = std::stoi(item);
    if (index < all.size()) visible.push_back(all[index]);
  }
  return visible;
}

int current = 0;

template <typename T>
T Read(const char* bytes, size_t offset) {
  T value{};
  std::memcpy(&value, bytes + offset, sizeof value);
  return value;
}

// The code object for the current GPU, of one or of a plain bundle. Empty if
// there is none.
std::string_view CodeIn(const char* bytes) {
  const std::string target = "amdhsa--" + VisibleGpus().at(current).processor;
  if (std::string_view(bytes, 4) == "\177ELF") {
    // It ends with the headers of its sections, and its metadata has its
    // target.
    const std::string_view code(
        bytes, Read<uint64_t>(bytes, 40) + 64 * Read<uint16_t>(bytes, 60));
    return code.find(target) != std::string_view::npos ? code : "";
  }
  if (std::string_view(bytes, 24) != "__CLANG_OFFLOAD_BUNDLE__") return {};
  size_t row = 32;
  for (auto left = Read<uint64_t>(bytes, 24); left > 0; --left) {
    const std::string_view name(bytes + row + 24,
                                Read<uint64_t>(bytes, row + 16));
    if (name.ends_with(target)) {
      return {bytes + Read<uint64_t>(bytes, row),
              Read<uint64_t>(bytes, row + 8)};
    }
    row += 24 + name.size();
  }
  return {};
}

struct Registered {
  const Wrapper* wrapper;
  std::string name;
};

std::map<const void*, Registered>& RegisteredKernels() {
  static auto& kernels = *new std::map<const void*, Registered>;
  return kernels;
}

int Run(const std::string& kernel, unsigned items, void** arguments) {
  // The checker's take two pointers, and the library's one structure.
  std::vector<void*> pointers;
  if (kernel.starts_with("check_")) {
    pointers = {*static_cast<void**>(arguments[0]),
                *static_cast<void**>(arguments[1])};
  }
  gfxdepot::simulation::RunTwin(
      {kernel,
       pointers.empty() ? arguments[0] : static_cast<void*>(pointers.data()),
       items, /*faulty=*/false});
  return 0;
}

}  // namespace

#define API extern "C" __declspec(dllexport)

// NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier)
API int hipInit(unsigned /*flags*/) {
  return VisibleGpus().empty() ? kNoDevice : 0;
}
API int hipRuntimeGetVersion(int* version) {
  *version = 60241512;
  return 0;
}
API int hipGetDeviceCount(int* count) {
  *count = VisibleGpus().size();
  return 0;
}
API int hipSetDevice(int index) {
  current = index;
  return 0;
}
API int hipGetDevice(int* index) {
  *index = current;
  return 0;
}
API int hipDeviceGetPCIBusId(char* text, int size, int index) {
  std::snprintf(text, size, "0000:%02x:00.0", VisibleGpus().at(index).bus);
  return 0;
}
// As on Windows, it calls no GPU integrated.
API int hipGetDeviceProperties(char* properties, int index) {
  std::ranges::copy(VisibleGpus().at(index).processor,
                    properties + hip::kHip5Properties.arch_name);
  return 0;
}
API int hipGetDevicePropertiesR0600(char* properties, int index) {
  std::memset(properties, 0, hip::kHip6Properties.size);
  std::ranges::copy(VisibleGpus().at(index).processor,
                    properties + hip::kHip6Properties.arch_name);
  return 0;
}
API int hipGetLastError() { return 0; }
API int hipDeviceSynchronize() { return 0; }

API int hipMalloc(void** address, size_t size) {
  *address = std::malloc(size + 1);
  return 0;
}
API int hipFree(void* address) {
  std::free(address);
  return 0;
}
API int hipMemcpy(void* to, const void* from, size_t size, int /*kind*/) {
  std::memcpy(to, from, size);
  return 0;
}

API int hipModuleLoadData(std::string** module, const char* bytes) {
  const std::string_view code = CodeIn(bytes);
  if (code.empty()) return hip::kHipNoBinaryForGpu;
  *module = new std::string(code);
  return 0;
}
API int hipModuleLoad(std::string** module, const char* path) {
  const std::ifstream file(path, std::ios::binary);
  std::ostringstream bytes;
  if (!(bytes << file.rdbuf())) return kNoFile;
  return hipModuleLoadData(module, bytes.str().c_str());
}
API int hipModuleUnload(std::string* module) {
  delete module;
  return 0;
}
API int hipModuleGetFunction(std::string** kernel, const std::string* module,
                             const char* name) {
  if (module->find(name + std::string(".kd")) == std::string::npos) {
    return kNoSymbol;
  }
  *kernel = new std::string(name);
  return 0;
}
API int hipModuleLaunchKernel(const std::string* kernel, unsigned groups,
                              unsigned /*y*/, unsigned /*z*/, unsigned size,
                              unsigned /*size_y*/, unsigned /*size_z*/,
                              unsigned /*shared*/, void* /*stream*/,
                              void** arguments, void** /*extra*/) {
  return Run(*kernel, groups * size, arguments);
}

// What Clang's code calls, for the kernels within a DLL.
API const Wrapper* __hipRegisterFatBinary(const Wrapper* wrapper) {
  return wrapper;
}
API void __hipRegisterFunction(const Wrapper* wrapper, const void* handle,
                               const char* name) {
  RegisteredKernels()[handle] = {wrapper, name};
}
API void __hipUnregisterFatBinary() {}
API int __hipPopCallConfiguration() { return 0; }
API int hipLaunchKernel(const void* handle, Extent groups, Extent size,
                        void** arguments) {
  const Registered& kernel = RegisteredKernels().at(handle);
  if (CodeIn(kernel.wrapper->bundle).empty()) return hip::kHipNoBinaryForGpu;
  return Run(kernel.name, groups.x * size.x, arguments);
}
// NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier)
