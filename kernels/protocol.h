// What passes between gfxdepot and gfxdepot-gpucheck. The two are released
// together, so this is no public interface.
//
// The checker takes a mode, then KEY=VALUE words. It answers on standard
// output, one record a line with tabs between the fields, as things happen: a
// crash leaves the records up to its step.

#ifndef GFXDEPOT_KERNELS_PROTOCOL_H_
#define GFXDEPOT_KERNELS_PROTOCOL_H_

namespace gfxdepot::kernels::protocol {

// Modes. The first finds the C++ library that programs get, and loads no HIP.
inline constexpr char kCxxLibrary[] = "cxx-library";
inline constexpr char kProbe[] = "probe";
inline constexpr char kValidate[] = "validate";

// A HIP runtime. It may repeat: the first that is there is used.
inline constexpr char kHipKey[] = "hip";
// The device's PCI address, and which of the partitions in that slot it is.
inline constexpr char kAddressKey[] = "address";
inline constexpr char kPartitionKey[] = "partition";
// The processor that HIP must report for it, if any.
inline constexpr char kProcessorKey[] = "processor";
// A library of the artifact, or the host's own for a pack of kernels alone.
inline constexpr char kLibraryKey[] = "library";
inline constexpr char kHostLibraryKey[] = "host-library";
// What the library is called through, if the checker knows it: "rocblas".
inline constexpr char kInterfaceKey[] = "interface";
// A code object file to load. It may repeat.
inline constexpr char kCodeKey[] = "code";
// Present to run the kernels that only report capabilities.
inline constexpr char kCapabilitiesKey[] = "capabilities";

// Version, path: of HIP, or of the C++ library.
inline constexpr char kRuntimeRecord[] = "runtime";
// PCI address, target, name, 1 if integrated.
inline constexpr char kDeviceRecord[] = "device";
// The name of what begins now.
inline constexpr char kStepRecord[] = "step";
// Name, outcome, detail. Outcomes and depths are named as in the API, without
// their prefixes.
inline constexpr char kCheckRecord[] = "check";
inline constexpr char kDepthRecord[] = "depth";
// A file that the process has mapped, has open or has read.
inline constexpr char kFileRecord[] = "file";
// Outcome, evidence. Only checks of capabilities follow it.
inline constexpr char kVerdictRecord[] = "verdict";

// The first step. Nothing of the artifact but a bundled HIP has run in it.
inline constexpr char kStartStep[] = "start HIP";

}  // namespace gfxdepot::kernels::protocol

#endif  // GFXDEPOT_KERNELS_PROTOCOL_H_
