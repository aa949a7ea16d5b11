// HIP 5, 6 or 7, loaded at run time. A call that fails ends the process with
// the fitting outcome (report.h).

#ifndef GFXDEPOT_KERNELS_HIP_H_
#define GFXDEPOT_KERNELS_HIP_H_

#include <cstddef>
#include <string>
#include <type_traits>
#include <vector>

#include "kernels/abi.h"
#include "kernels/report.h"
#include "kernels/system.h"

namespace gfxdepot::kernels {

// Returns the function's status.
template <typename... Parameters>
int Call(const SharedLibrary& library, abi::Function<Parameters...> function,
         std::type_identity_t<Parameters>... arguments) {
  void* address = library.Find(function.name);
  if (address == nullptr) {
    Fail(Outcome::kCrash, library.Path() + " has no " + function.name);
  }
  return reinterpret_cast<int (*)(Parameters...)>(address)(arguments...);
}

struct HipDevice {
  std::string pci_address;
  std::string target;
  std::string name;
  bool integrated;
};

class Hip {
 public:
  // Loads the first of the names that is there, and records it.
  static Hip Load(const std::vector<std::string>& names);

  // Starts the runtime, and records and returns its devices, at least one.
  // `wanted_address`, if not empty, helps to explain why there is none.
  std::vector<HipDevice> Start(const std::string& wanted_address) const;

  template <typename Function, typename... Arguments>
  int Try(Function function, Arguments... arguments) const {
    return Call(library_, function, arguments...);
  }

  template <typename Function, typename... Arguments>
  void Do(Function function, Arguments... arguments) const {
    const int error = Try(function, arguments...);
    if (error != 0) Fail(OutcomeOf(error), Describe(function.name, error));
  }

  bool ReadsKpack() const;

  static Outcome OutcomeOf(int error);
  std::string Describe(const char* function, int error) const;

 private:
  explicit Hip(SharedLibrary library) : library_(library) {}

  HipDevice Identify(int index) const;

  SharedLibrary library_;
};

// Fails for want of a device, blaming the driver if it is at fault.
[[noreturn]] void FailWithoutDevice(const std::string& pci_address,
                                    const std::string& symptom);

// Values in the GPU's memory.
template <typename T>
class DeviceArray {
 public:
  DeviceArray(const Hip& hip, size_t count) : hip_(hip), count_(count) {
    hip_.Do(abi::kHipMalloc, &address_, count_ * sizeof(T));
  }
  DeviceArray(const Hip& hip, const std::vector<T>& values)
      : DeviceArray(hip, values.size()) {
    hip_.Do(abi::kHipMemcpy, address_, values.data(), count_ * sizeof(T),
            abi::kHipHostToDevice);
  }
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;
  ~DeviceArray() { hip_.Try(abi::kHipFree, address_); }

  void* address() const { return address_; }

  // Waits for the GPU first.
  std::vector<T> Read() const {
    std::vector<T> values(count_);
    hip_.Do(abi::kHipSynchronize);
    hip_.Do(abi::kHipMemcpy, values.data(), address_, count_ * sizeof(T),
            abi::kHipDeviceToHost);
    return values;
  }

 private:
  const Hip& hip_;
  size_t count_;
  void* address_ = nullptr;
};

}  // namespace gfxdepot::kernels

#endif  // GFXDEPOT_KERNELS_HIP_H_
