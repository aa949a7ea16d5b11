// Holds abi.h against the real headers. It compiles only if they agree.
// abi_test.sh defines CHECK_ and the name of each library whose headers it has.

#include <cstddef>
#include <string_view>
#include <type_traits>

#include "kernels/abi.h"

namespace gfxdepot::kernels::abi {

// Whether a value of our type is passed, and written to, as the real type is.
template <typename Ours, typename Real>
constexpr bool PassesAs() {
  using Pointee = std::remove_pointer_t<Ours>;
  using RealPointee = std::remove_pointer_t<Real>;
  if constexpr (std::is_pointer_v<Ours> != std::is_pointer_v<Real>) {
    return false;
  } else if constexpr (std::is_same_v<Ours, void*>) {
    return true;
  } else if constexpr (std::is_same_v<Ours, In>) {
    return std::is_const_v<RealPointee>;
  } else if constexpr (std::is_pointer_v<Ours>) {
    return PassesAs<Pointee, RealPointee>();
  } else {
    return sizeof(Ours) == sizeof(Real) &&
           (std::is_integral_v<Real> || std::is_enum_v<Real>);
  }
}

template <typename... Ours, typename Status, typename... Real>
constexpr bool Matches(Function<Ours...> ours, Status (*)(Real...),
                       std::string_view name) {
  return name == ours.name && PassesAs<int, Status>() &&
         (PassesAs<Ours, Real>() && ...);
}

// The exported name is what the header's macros turn a name into.
#define SPELLING(name) #name
#define FUNCTION(ours, real) static_assert(Matches(ours, &real, SPELLING(real)))
#define VALUE(ours, real) static_assert(ours == static_cast<int>(real))

}  // namespace gfxdepot::kernels::abi

using namespace gfxdepot::kernels::abi;

#ifdef CHECK_hip
#include <hip/hip_runtime_api.h>

VALUE(kHipOutOfMemory, hipErrorOutOfMemory);
VALUE(kHipInvalidDeviceFunction, hipErrorInvalidDeviceFunction);
VALUE(kHipInvalidImage, hipErrorInvalidImage);
VALUE(kHipNoBinaryForGpu, hipErrorNoBinaryForGpu);
VALUE(kHipAlreadyInUse, hipErrorContextAlreadyInUse);
VALUE(kHipInvalidKernelFile, hipErrorInvalidKernelFile);
VALUE(kHipSharedObjectInitFailed, hipErrorSharedObjectInitFailed);
VALUE(kHipLaunchTimeOut, hipErrorLaunchTimeOut);
VALUE(kHipHostToDevice, hipMemcpyHostToDevice);
VALUE(kHipDeviceToHost, hipMemcpyDeviceToHost);

constexpr PropertiesLayout kLayout =
    HIP_VERSION_MAJOR == 5 ? kHip5Properties : kHip6Properties;
FUNCTION(kLayout.query, hipGetDeviceProperties);
VALUE(kLayout.size, sizeof(hipDeviceProp_t));
VALUE(0, offsetof(hipDeviceProp_t, name));
VALUE(kLayout.arch_name, offsetof(hipDeviceProp_t, gcnArchName));
VALUE(kLayout.integrated, offsetof(hipDeviceProp_t, integrated));

FUNCTION(kHipInit, hipInit);
FUNCTION(kHipVersion, hipRuntimeGetVersion);
FUNCTION(kHipDeviceCount, hipGetDeviceCount);
FUNCTION(kHipBusId, hipDeviceGetPCIBusId);
FUNCTION(kHipSetDevice, hipSetDevice);
FUNCTION(kHipSynchronize, hipDeviceSynchronize);
FUNCTION(kHipTakeLastError, hipGetLastError);
FUNCTION(kHipMalloc, hipMalloc);
FUNCTION(kHipFree, hipFree);
FUNCTION(kHipMemcpy, hipMemcpy);
FUNCTION(kHipLoadFile, hipModuleLoad);
FUNCTION(kHipLoadData, hipModuleLoadData);
FUNCTION(kHipUnload, hipModuleUnload);
FUNCTION(kHipGetFunction, hipModuleGetFunction);
FUNCTION(kHipLaunch, hipModuleLaunchKernel);
static_assert(
    std::is_same_v<decltype(hipGetErrorName), const char*(hipError_t)>);
#endif

#ifdef CHECK_rocblas
#include <rocblas/rocblas.h>

VALUE(kPlain, rocblas_operation_none);
VALUE(kTransposed, rocblas_operation_transpose);
VALUE(kRocblasNotImplemented, rocblas_status_not_implemented);
VALUE(kRocblasMemoryError, rocblas_status_memory_error);
VALUE(kConjugated, rocblas_operation_conjugate_transpose);
VALUE(kRocblasNotBuilt, rocblas_status_excluded_from_build);
VALUE(kRocblasHalf, rocblas_datatype_f16_r);
VALUE(kRocblasFloat, rocblas_datatype_f32_r);
VALUE(kRocblasInt8, rocblas_datatype_i8_r);
VALUE(kRocblasInt32, rocblas_datatype_i32_r);
VALUE(kRocblasBfloat, rocblas_datatype_bf16_r);
VALUE(kRocblasOwnChoice, rocblas_gemm_algo_standard);
VALUE(2, sizeof(rocblas_half));
VALUE(2 * sizeof(float), sizeof(rocblas_float_complex));
VALUE(2 * sizeof(double), sizeof(rocblas_double_complex));
FUNCTION(kRocblasCreate, rocblas_create_handle);
FUNCTION(kRocblasSgemm, rocblas_sgemm);
FUNCTION(kRocblasHgemm, rocblas_hgemm);
FUNCTION(kRocblasDgemm, rocblas_dgemm);
FUNCTION(kRocblasCgemm, rocblas_cgemm);
FUNCTION(kRocblasZgemm, rocblas_zgemm);
FUNCTION(kRocblasGemmEx, rocblas_gemm_ex);
FUNCTION(kRocblasSaxpy, rocblas_saxpy);
#endif

#ifdef CHECK_hipblaslt
#include <hipblaslt/hipblaslt.h>

VALUE(kPlain, HIPBLAS_OP_N);
VALUE(kTransposed, HIPBLAS_OP_T);
VALUE(kLtAllocationFailed, HIPBLAS_STATUS_ALLOC_FAILED);
VALUE(kLtInternalError, HIPBLAS_STATUS_INTERNAL_ERROR);
VALUE(kLtNotSupported, HIPBLAS_STATUS_NOT_SUPPORTED);
VALUE(kLtFloat, HIP_R_32F);
VALUE(kLtHalf, HIP_R_16F);
VALUE(kLtDouble, HIP_R_64F);
VALUE(kLtInt8, HIP_R_8I);
VALUE(kLtInt32, HIP_R_32I);
VALUE(kLtBfloat, HIP_R_16BF);
VALUE(kLtFp8, HIP_R_8F_E4M3);
VALUE(kLtBf8, HIP_R_8F_E5M2);
VALUE(kLtFp8Fnuz, HIP_R_8F_E4M3_FNUZ);
VALUE(kLtBf8Fnuz, HIP_R_8F_E5M2_FNUZ);
VALUE(kLtComputeInFloat, HIPBLAS_COMPUTE_32F);
VALUE(kLtComputeInDouble, HIPBLAS_COMPUTE_64F);
VALUE(kLtComputeInInt32, HIPBLAS_COMPUTE_32I);
VALUE(kLtTransposeA, HIPBLASLT_MATMUL_DESC_TRANSA);
VALUE(kLtTransposeB, HIPBLASLT_MATMUL_DESC_TRANSB);
VALUE(kLtEpilogue, HIPBLASLT_MATMUL_DESC_EPILOGUE);
VALUE(kLtBias, HIPBLASLT_MATMUL_DESC_BIAS_POINTER);
VALUE(kLtBiasType, HIPBLASLT_MATMUL_DESC_BIAS_DATA_TYPE);
VALUE(kLtAddBias, HIPBLASLT_EPILOGUE_BIAS);
VALUE(kLtMaxWorkspace, HIPBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES);
VALUE(0, offsetof(hipblasLtMatmulHeuristicResult_t, algo));
static_assert(kLtResultRoom >= sizeof(hipblasLtMatmulHeuristicResult_t));
FUNCTION(kLtCreate, hipblasLtCreate);
FUNCTION(kLtCreateLayout, hipblasLtMatrixLayoutCreate);
FUNCTION(kLtCreateMatmul, hipblasLtMatmulDescCreate);
FUNCTION(kLtSetMatmul, hipblasLtMatmulDescSetAttribute);
FUNCTION(kLtCreatePreference, hipblasLtMatmulPreferenceCreate);
FUNCTION(kLtSetPreference, hipblasLtMatmulPreferenceSetAttribute);
FUNCTION(kLtHeuristic, hipblasLtMatmulAlgoGetHeuristic);
FUNCTION(kLtMatmul, hipblasLtMatmul);
#endif

#ifdef CHECK_rocrand
#include <rocrand/rocrand.h>

VALUE(kRocrandAllocationFailed, ROCRAND_STATUS_ALLOCATION_FAILED);
VALUE(kRocrandLaunchFailure, ROCRAND_STATUS_LAUNCH_FAILURE);
VALUE(kRocrandPhilox, ROCRAND_RNG_PSEUDO_PHILOX4_32_10);
FUNCTION(kRocrandCreate, rocrand_create_generator);
FUNCTION(kRocrandSetSeed, rocrand_set_seed);
FUNCTION(kRocrandGenerate, rocrand_generate);
#endif
