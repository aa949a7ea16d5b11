// What passes between gfxdepot and gfxdepot-gpucheck. The two are released
// together, so this is no public interface.
//
// The checker takes a mode, then KEY=VALUE words. `validate` takes more of them
// on standard input, each ending in a NUL, as a list of code files may be too
// long for a command. After an empty word come the library's kpack entries,
// each as a word with its target, one with its size, and its bytes.
//
// It answers on standard output, one record a line with tabs between the
// fields, as things happen: a crash leaves the records up to its step, and each
// record is a sign of progress.

#ifndef GFXDEPOT_KERNELS_PROTOCOL_H_
#define GFXDEPOT_KERNELS_PROTOCOL_H_

namespace gfxdepot::kernels::protocol {

// Modes. The first finds the C++ library that programs get, and loads no HIP.
inline constexpr char kCxxLibrary[] = "cxx-library";
inline constexpr char kProbe[] = "probe";
inline constexpr char kValidate[] = "validate";
// Loads one library as a program's loader would, and touches no GPU.
inline constexpr char kLoad[] = "load";

// A HIP runtime. It may repeat: the first that is there is used.
inline constexpr char kHipKey[] = "hip";
// The device's PCI address, and which of the partitions in that slot it is.
// With no address, which of the devices that have the processor.
inline constexpr char kAddressKey[] = "address";
inline constexpr char kPartitionKey[] = "partition";
// The processor that HIP must report for it, if any.
inline constexpr char kProcessorKey[] = "processor";
// A library of the artifact, or the host's own for a pack of kernels alone.
// That one is empty if it is not known.
inline constexpr char kLibraryKey[] = "library";
inline constexpr char kHostLibraryKey[] = "host-library";
// What the library is called through, if the checker knows it: "rocblas".
inline constexpr char kInterfaceKey[] = "interface";
// "TARGET PATH": a file with code for the device's processor, which must load
// if the target's features suit the device. It may repeat.
inline constexpr char kCodeKey[] = "code";
// The types of A and C in a family that the index lists, as Tensile spells
// them: "HH", "F8S". It may repeat. With none, the library is asked for all.
inline constexpr char kListedKey[] = "listed";
// Present to do nothing but compute, with the families that gate or with the
// others.
inline constexpr char kOnlyKey[] = "only";
inline constexpr char kGating[] = "gating";
inline constexpr char kOthers[] = "others";
// A family to leave out, as another run has had its turn. It may repeat.
inline constexpr char kDoneKey[] = "done";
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
// A code file that has loaded; one whose kernel gave a right result.
inline constexpr char kLoadedRecord[] = "loaded";
inline constexpr char kComputedRecord[] = "computed";
// The name of the family whose turn begins.
inline constexpr char kFamilyRecord[] = "family";
// A family, or one form of it, that the library lacks.
inline constexpr char kSkippedRecord[] = "skipped";
// The library may have families that do not gate.
inline constexpr char kOthersRecord[] = "others";
// Outcome, evidence. Only checks of capabilities follow it.
inline constexpr char kVerdictRecord[] = "verdict";

// The first step. Nothing of the artifact but a bundled HIP has run in it.
inline constexpr char kStartStep[] = "start HIP";
inline constexpr char kLoadStep[] = "load the library";
// Finding that HIP can read kpack archives, and that they have the code.
inline constexpr char kKpackStep[] = "kpack archives";
// Loading one of a library's embedded bundles, whose number follows.
inline constexpr char kBundleStep[] = "load embedded bundle";

}  // namespace gfxdepot::kernels::protocol

#endif  // GFXDEPOT_KERNELS_PROTOCOL_H_
