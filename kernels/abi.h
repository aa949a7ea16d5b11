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

// rocBLAS. hipBLASLt numbers the operations alike.

inline constexpr int kPlain = 111;
inline constexpr int kTransposed = 112;
inline constexpr int kConjugated = 113;
inline constexpr int kRocblasNotImplemented = 2;
inline constexpr int kRocblasMemoryError = 5;
inline constexpr int kRocblasNotBuilt = 14;
inline constexpr int kRocblasHalf = 150;
inline constexpr int kRocblasFloat = 151;
inline constexpr int kRocblasInt8 = 160;
inline constexpr int kRocblasInt32 = 162;
inline constexpr int kRocblasBfloat = 168;
inline constexpr int kRocblasOwnChoice = 0;

using Gemm = Function<Handle, int, int, int, int, int, In, In, int, In, int, In,
                      void*, int>;
inline constexpr Function<Handle*> kRocblasCreate{"rocblas_create_handle"};
inline constexpr Gemm kRocblasSgemm{"rocblas_sgemm"};
inline constexpr Gemm kRocblasHgemm{"rocblas_hgemm"};
inline constexpr Gemm kRocblasDgemm{"rocblas_dgemm"};
inline constexpr Gemm kRocblasCgemm{"rocblas_cgemm"};
inline constexpr Gemm kRocblasZgemm{"rocblas_zgemm"};
inline constexpr Function<Handle, int, int, int, int, int, In, In, int, int, In,
                          int, int, In, In, int, int, void*, int, int, int, int,
                          int, unsigned>
    kRocblasGemmEx{"rocblas_gemm_ex"};
inline constexpr Function<Handle, int, In, In, int, void*, int> kRocblasSaxpy{
    "rocblas_saxpy"};

// hipBLASLt, as of ROCm 6.

inline constexpr int kLtAllocationFailed = 2;
inline constexpr int kLtInternalError = 6;
inline constexpr int kLtNotSupported = 7;
inline constexpr int kLtFloat = 0;
inline constexpr int kLtDouble = 1;
inline constexpr int kLtHalf = 2;
inline constexpr int kLtInt8 = 3;
inline constexpr int kLtInt32 = 10;
inline constexpr int kLtBfloat = 14;
inline constexpr int kLtFp8 = 28;
inline constexpr int kLtBf8 = 29;
inline constexpr int kLtFp8Fnuz = 1000;
inline constexpr int kLtBf8Fnuz = 1001;
inline constexpr int kLtComputeInFloat = 2;
inline constexpr int kLtComputeInDouble = 7;
inline constexpr int kLtComputeInInt32 = 9;
inline constexpr int kLtTransposeA = 0;
inline constexpr int kLtTransposeB = 1;
inline constexpr int kLtEpilogue = 2;
inline constexpr int kLtBias = 3;
inline constexpr int kLtBiasType = 4;
inline constexpr int kLtAddBias = 4;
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
