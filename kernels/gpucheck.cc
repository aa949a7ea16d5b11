// gfxdepot-gpucheck: the one process that touches a GPU. See protocol.h.

#include <array>
#include <cstdio>
#include <string>
#include <vector>

#include "kernels/code_loading.h"
#include "kernels/hip.h"
#include "kernels/library_checks.h"
#include "kernels/protocol.h"
#include "kernels/references.h"
#include "kernels/report.h"
#include "kernels/request.h"
#include "kernels/targets.h"
#include "kernels/watch.h"

namespace gfxdepot::kernels {
namespace {

// Partitions of one GPU differ in the function, which not every HIP prints.
std::string Slot(const std::string& pci_address) {
  return pci_address.substr(0, pci_address.find('.'));
}

// Makes the requested device current, and returns its target.
std::string SelectDevice(const Hip& hip, const CheckRequest& request) {
  const std::string address = request.One(protocol::kAddressKey);
  const std::string wanted = request.One(protocol::kProcessorKey);
  const std::vector<HipDevice> devices = hip.Start(address);
  int partition = 0;
  for (int index = 0; index < std::ssize(devices); ++index) {
    const HipDevice& device = devices[index];
    std::string processor(ProcessorOf(device.target));
    const bool is_meant =
        address.empty() ? wanted.empty() || processor == ProcessorOf(wanted)
                        : Slot(device.pci_address) == Slot(address);
    if (!is_meant ||
        std::to_string(partition++) != request.One(protocol::kPartitionKey)) {
      continue;
    }
    if (!wanted.empty() && processor != ProcessorOf(wanted)) {
      Fail(Outcome::kNoRuntime,
           processor.append(" is what HIP reports, and not ").append(wanted));
    }
    hip.Do(abi::kHipSetDevice, index);
    return device.target;
  }
  FailWithoutDevice(address, "HIP does not list the GPU " +
                                 (address.empty() ? wanted : "at " + address));
}

// Null for a processor that is newer than the compiler.
abi::Handle LoadOwnKernels(const Hip& hip, const std::string& target) {
  for (const Image& image : Images()) {
    if (image.processor != ProcessorOf(target)) continue;
    BeginStep("load the check kernels");
    abi::Handle module = nullptr;
    const int error =
        hip.Try(abi::kHipLoadData, &module, &image.code_object.front());
    if (error == 0) return module;
    // A variant of the processor need not take its code.
    if (target.substr(0, target.find(':')) != image.processor) break;
    // The code is known to be sound, so the runtime or the memory is at fault.
    const DeviceArray<char> proof_of_memory(hip, 1 << 20);
    Fail(error == abi::kHipOutOfMemory ? Outcome::kBusy : Outcome::kNoRuntime,
         hip.Describe(abi::kHipLoadData.name, error));
  }
  return nullptr;
}

void RunOwnKernels(const Hip& hip, abi::Handle module, bool essential,
                   Random& random) {
  for (const Capability& capability : Capabilities()) {
    if (capability.essential != essential) continue;
    const std::string name = "check_" + capability.name;
    abi::Handle kernel = nullptr;
    // An image has only the kernels that its processor has instructions for.
    if (!essential &&
        hip.Try(abi::kHipGetFunction, &kernel, module, name.c_str()) != 0) {
      continue;
    }
    BeginStep(capability.name);
    hip.Do(abi::kHipGetFunction, &kernel, module, name.c_str());
    const Trial trial = DrawTrial(capability, random);
    const DeviceArray<Operands> operands(hip, trial.operands);
    const DeviceArray<U64> results(hip, trial.before);
    std::array<void*, 2> addresses = {operands.address(), results.address()};
    std::array<void*, 2> arguments = {static_cast<void*>(&addresses[0]),
                                      static_cast<void*>(&addresses[1])};
    hip.Do(abi::kHipLaunch, kernel, kItemCount / kGroupSize, 1, 1, kGroupSize,
           1, 1, 0, nullptr, arguments.data(), nullptr);
    (essential ? EndEssentialCheck
               : EndCheck)(Mismatch(capability, trial, results.Read()));
  }
}

// Nothing if the request names no library that is there.
std::optional<SharedLibrary> LoadLibrary(const CheckRequest& request) {
  using Cause = SharedLibrary::Error::Cause;
  const std::string own = request.One(protocol::kLibraryKey);
  const std::string name =
      own.empty() ? request.One(protocol::kHostLibraryKey) : own;
  if (name.empty()) return std::nullopt;
  BeginStep(protocol::kLoadStep);
  SharedLibrary::Error error;
  std::optional<SharedLibrary> library = SharedLibrary::Load(name, error);
  if (library || (own.empty() && error.cause == Cause::kAbsent)) return library;
  Fail(error.cause == Cause::kDenied ? Outcome::kNoPermission
                                     : Outcome::kMissingDependency,
       error.message);
}

void CheckLibrary(const Hip& hip, const std::string& target,
                  const CheckRequest& request, Random& random) {
  const std::optional<SharedLibrary> library = LoadLibrary(request);
  const std::string only = request.One(protocol::kOnlyKey);
  RecordFilesInUse();
  if (only.empty()) {
    const bool own = library && request.Has(protocol::kLibraryKey);
    LoadCode(hip, target, own ? &*library : nullptr,
             request.All(protocol::kCodeKey));
  }
  Record({protocol::kDepthRecord, "LOADED"});
  const Computation compute =
      FindComputation(request.One(protocol::kInterfaceKey));
  if (!library || compute == nullptr) return;
  WatchFiles(RecordFile);
  compute({hip, *library, random, std::string(ProcessorOf(target)),
           only != protocol::kOthers, request.All(protocol::kListedKey),
           request.All(protocol::kDoneKey)});
  Record({protocol::kDepthRecord, "COMPUTED"});
}

void Validate(const Hip& hip, const CheckRequest& request) {
  std::random_device entropy;
  Random random(U64{entropy()} << 32 | entropy());
  const std::string target = SelectDevice(hip, request);
  abi::Handle module = request.One(protocol::kOnlyKey).empty()
                           ? LoadOwnKernels(hip, target)
                           : nullptr;
  if (module != nullptr) {
    RunOwnKernels(hip, module, /*essential=*/true, random);
    Record({protocol::kDepthRecord, "DEVICE"});
  }
  if (request.Has(protocol::kLibraryKey) ||
      request.Has(protocol::kHostLibraryKey)) {
    CheckLibrary(hip, target, request, random);
  } else if (module == nullptr) {
    Fail(Outcome::kNoCode, "this gfxdepot has no kernels for " + target);
  }
  Conclude(Outcome::kPassed, "");
  // These come after the verdict, so that not even a crash can change it.
  if (module != nullptr && request.Has(protocol::kCapabilitiesKey)) {
    RunOwnKernels(hip, module, /*essential=*/false, random);
  }
}

int Main(std::span<char*> words) {
  const std::string mode = words.size() > 1 ? words[1] : "";
  if (mode != protocol::kCxxLibrary && mode != protocol::kProbe &&
      mode != protocol::kValidate && mode != protocol::kLoad) {
    std::fputs("gfxdepot runs this program. Try `gfxdepot validate`.\n",
               stderr);
    return 2;
  }
  PrepareProcess();
  CheckRequest request(words.subspan(2));
  if (mode == protocol::kValidate) request.AddStandardInput();
  OpenReport();
  if (mode == protocol::kCxxLibrary) {
    if (const std::optional<CxxLibrary> library = FindCxxLibrary()) {
      Record({protocol::kRuntimeRecord, library->version, library->path});
    }
    Exit();
  }
  if (mode == protocol::kLoad) {
    LoadLibrary(request);
    Conclude(Outcome::kPassed, "");
    Exit();
  }
  BeginStep(protocol::kStartStep);
  const Hip hip = Hip::Load(request.All(protocol::kHipKey));
  if (mode == protocol::kValidate) {
    Validate(hip, request);
  } else {
    RecordFilesInUse();
    hip.Start("");
    Conclude(Outcome::kPassed, "");
  }
  Exit();
}

}  // namespace
}  // namespace gfxdepot::kernels

int main(int count, char** words) {
  return gfxdepot::kernels::Main(std::span(words, count));
}
