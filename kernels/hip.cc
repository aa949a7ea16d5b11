#include "kernels/hip.h"

#include <array>

#include "kernels/protocol.h"

namespace gfxdepot::kernels {
namespace {

std::string VersionText(int number) {
  return std::to_string(number / 10'000'000) + "." +
         std::to_string(number / 100'000 % 100) + "." +
         std::to_string(number % 100'000);
}

}  // namespace

Hip Hip::Load(const std::vector<std::string>& names) {
  using Cause = SharedLibrary::Error::Cause;
  for (const std::string& name : names) {
    SharedLibrary::Error error;
    if (const auto library = SharedLibrary::Load(name, error)) {
      const Hip hip(*library);
      int version = 0;
      hip.Try(abi::kHipVersion, &version);
      Record({protocol::kRuntimeRecord, version > 0 ? VersionText(version) : "",
              library->Path()});
      return hip;
    }
    if (error.cause == Cause::kAbsent) continue;
    Fail(error.cause == Cause::kDenied ? Outcome::kNoPermission
                                       : Outcome::kMissingDependency,
         error.message);
  }
  std::string tried;
  for (const std::string& name : names) tried += " " + name;
  Fail(Outcome::kNoRuntime, "no HIP runtime was found; tried" + tried);
}

std::vector<HipDevice> Hip::Start(const std::string& wanted_address) const {
  if (const int error = Try(abi::kHipInit, 0)) {
    const std::string symptom = Describe(abi::kHipInit.name, error);
    if (OutcomeOf(error) == Outcome::kBusy) Fail(Outcome::kBusy, symptom);
    FailWithoutDevice(wanted_address, symptom);
  }
  int count = 0;
  if (Try(abi::kHipDeviceCount, &count) != 0 || count <= 0) {
    FailWithoutDevice(wanted_address, "HIP lists no GPU");
  }
  std::vector<HipDevice> devices;
  for (int index = 0; index < count; ++index) {
    const HipDevice& device = devices.emplace_back(Identify(index));
    Record({protocol::kDeviceRecord, device.pci_address, device.target,
            device.name, device.integrated ? "1" : "0"});
  }
  return devices;
}

HipDevice Hip::Identify(int index) const {
  // The plain name fills the old layout in every version.
  const abi::PropertiesLayout& layout =
      library_.Find(abi::kHip6Properties.query.name) != nullptr
          ? abi::kHip6Properties
          : abi::kHip5Properties;
  alignas(8) std::array<char, 4 * abi::kHip6Properties.size> properties{};
  std::array<char, 64> address{};
  if (Try(layout.query, properties.data(), index) != 0 ||
      Try(abi::kHipBusId, address.data(), address.size() - 1, index) != 0) {
    Fail(Outcome::kNoRuntime,
         "HIP cannot describe its device " + std::to_string(index));
  }
  HipDevice device = {address.data(), &properties[layout.arch_name],
                      properties.data(), properties[layout.integrated] != 0};
  if (!device.target.starts_with("gfx")) {
    Fail(Outcome::kNoRuntime, "this HIP describes devices in an unknown form");
  }
  return device;
}

bool Hip::ReadsKpack() const {
  // It links kpack's library, or has that built in.
  return library_.Mentions("rocm_kpack") ||
         library_.Mentions("kpack_load_code_object");
}

Outcome Hip::OutcomeOf(int error) {
  switch (error) {
    case abi::kHipOutOfMemory:
    case abi::kHipAlreadyInUse:
      return Outcome::kBusy;
    case abi::kHipInvalidDeviceFunction:
    case abi::kHipInvalidImage:
    case abi::kHipNoBinaryForGpu:
    case abi::kHipInvalidKernelFile:
    case abi::kHipSharedObjectInitFailed:
      return Outcome::kNoCode;
    case abi::kHipLaunchTimeOut:
      return Outcome::kTimeout;
    default:
      return Outcome::kCrash;
  }
}

std::string Hip::Describe(const char* function, int error) const {
  std::string text = function + (" returned " + std::to_string(error));
  if (void* name_of = library_.Find("hipGetErrorName")) {
    const char* name = reinterpret_cast<const char* (*)(int)>(name_of)(error);
    text += " (" + std::string(name) + ")";
  }
  return text;
}

void FailWithoutDevice(const std::string& pci_address,
                       const std::string& symptom) {
  const std::optional<DriverFault> fault = FindDriverFault(pci_address);
  if (!fault) Fail(Outcome::kNoRuntime, symptom);
  Fail(fault->denied ? Outcome::kNoPermission : Outcome::kNoRuntime,
       fault->message);
}

}  // namespace gfxdepot::kernels
