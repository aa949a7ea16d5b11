// All that the checker assumes about HIP and the libraries that it loads.
// Handles are void* and enums int. abi_conformance.inc holds every line here
// against the real headers.

#ifndef GFXDEPOT_KERNELS_ABI_H_
#define GFXDEPOT_KERNELS_ABI_H_

#include <cstddef>
#include <cstdint>

namespace gfxdepot::kernels::abi {

// An exported function that returns a status, 0 for success.
template <typename... Parameters>
struct Function {
  const char* name;
};

using In = const void*;
using Handle = void*;

// HIP.

inline constexpr int kHipOutOfMemory = 2;
inline constexpr int kHipInvalidDeviceFunction = 98;
inline constexpr int kHipInvalidImage = 200;
inline constexpr int kHipNoBinaryForGpu = 209;
inline constexpr int kHipAlreadyInUse = 216;
inline constexpr int kHipInvalidKernelFile = 218;
inline constexpr int kHipSharedObjectInitFailed = 303;
inline constexpr int kHipLaunchTimeOut = 702;
inline constexpr int kHipHostToDevice = 1;
inline constexpr int kHipDeviceToHost = 2;

// Offsets in hipDeviceProp_t, which starts with the device's name.
struct PropertiesLayout {
  Function<void*, int> query;
  size_t size;
  size_t arch_name;
  size_t integrated;
};
inline constexpr PropertiesLayout kHip5Properties = {
    {"hipGetDeviceProperties"}, 792, 396, 652};
inline constexpr PropertiesLayout kHip6Properties = {
    {"hipGetDevicePropertiesR0600"}, 1472, 1160, 396};

inline constexpr Function<unsigned> kHipInit{"hipInit"};
inline constexpr Function<int*> kHipVersion{"hipRuntimeGetVersion"};
inline constexpr Function<int*> kHipDeviceCount{"hipGetDeviceCount"};
inline constexpr Function<char*, int, int> kHipBusId{"hipDeviceGetPCIBusId"};
inline constexpr Function<int> kHipSetDevice{"hipSetDevice"};
inline constexpr Function<> kHipSynchronize{"hipDeviceSynchronize"};
inline constexpr Function<> kHipTakeLastError{"hipGetLastError"};
inline constexpr Function<void**, size_t> kHipMalloc{"hipMalloc"};
inline constexpr Function<void*> kHipFree{"hipFree"};
inline constexpr Function<void*, In, size_t, int> kHipMemcpy{"hipMemcpy"};
inline constexpr Function<Handle*, const char*> kHipLoadFile{"hipModuleLoad"};
inline constexpr Function<Handle*, In> kHipLoadData{"hipModuleLoadData"};
inline constexpr Function<Handle> kHipUnload{"hipModuleUnload"};
inline constexpr Function<Handle*, Handle, const char*> kHipGetFunction{
    "hipModuleGetFunction"};
inline constexpr Function<Handle, unsigned, unsigned, unsigned, unsigned,
                          unsigned, unsigned, unsigned, Handle, void**, void**>
    kHipLaunch{"hipModuleLaunchKernel"};

// rocBLAS. hipBLASLt numbers the two operations alike.

inline constexpr int kPlain = 111;
inline constexpr int kTransposed = 112;
inline constexpr int kRocblasNotImplemented = 2;
inline constexpr int kRocblasMemoryError = 5;

using Gemm = Function<Handle, int, int, int, int, int, In, In, int, In, int, In,
                      void*, int>;
inline constexpr Function<Handle*> kRocblasCreate{"rocblas_create_handle"};
inline constexpr Gemm kRocblasSgemm{"rocblas_sgemm"};
inline constexpr Gemm kRocblasHgemm{"rocblas_hgemm"};
inline constexpr Function<Handle, int, In, In, int, void*, int> kRocblasSaxpy{
    "rocblas_saxpy"};

// hipBLASLt, as of ROCm 6.

inline constexpr int kLtAllocationFailed = 2;
inline constexpr int kLtNotSupported = 7;
inline constexpr int kLtFloat = 0;
inline constexpr int kLtHalf = 2;
inline constexpr int kLtComputeInFloat = 2;
inline constexpr int kLtTransposeA = 0;
inline constexpr int kLtTransposeB = 1;
inline constexpr int kLtMaxWorkspace = 1;
// More than a heuristic's result takes. It starts with the algorithm.
inline constexpr size_t kLtResultRoom = 512;

inline constexpr Function<Handle*> kLtCreate{"hipblasLtCreate"};
inline constexpr Function<Handle*, int, uint64_t, uint64_t, int64_t>
    kLtCreateLayout{"hipblasLtMatrixLayoutCreate"};
inline constexpr Function<Handle*, int, int> kLtCreateMatmul{
    "hipblasLtMatmulDescCreate"};
inline constexpr Function<Handle, int, In, size_t> kLtSetMatmul{
    "hipblasLtMatmulDescSetAttribute"};
inline constexpr Function<Handle*> kLtCreatePreference{
    "hipblasLtMatmulPreferenceCreate"};
inline constexpr Function<Handle, int, In, size_t> kLtSetPreference{
    "hipblasLtMatmulPreferenceSetAttribute"};
inline constexpr Function<Handle, Handle, Handle, Handle, Handle, Handle,
                          Handle, int, void*, int*>
    kLtHeuristic{"hipblasLtMatmulAlgoGetHeuristic"};
inline constexpr Function<Handle, Handle, In, In, Handle, In, Handle, In, In,
                          Handle, void*, Handle, In, void*, size_t, Handle>
    kLtMatmul{"hipblasLtMatmul"};

// rocRAND.

inline constexpr int kRocrandAllocationFailed = 102;
inline constexpr int kRocrandLaunchFailure = 107;
inline constexpr int kRocrandPhilox = 404;

inline constexpr Function<Handle*, int> kRocrandCreate{
    "rocrand_create_generator"};
inline constexpr Function<Handle, uint64_t> kRocrandSetSeed{"rocrand_set_seed"};
inline constexpr Function<Handle, void*, size_t> kRocrandGenerate{
    "rocrand_generate"};

}  // namespace gfxdepot::kernels::abi

#endif  // GFXDEPOT_KERNELS_ABI_H_
