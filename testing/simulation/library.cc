// The host side of the test library: as much of rocBLAS, hipBLASLt and rocRAND
// as the checker calls. It is linked against HIP 5 and HIP 6, so it declares
// what it needs of them itself.

#include <dlfcn.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include "kernels/abi.h"
#include "testing/simulation/library_arguments.h"

namespace gfxdepot::kernels {

struct Extent {
  unsigned x;
  unsigned y = 1;
  unsigned z = 1;
};

// NOLINTBEGIN(readability-identifier-naming): other projects' names.
extern "C" {
int hipGetDevice(int* device);
int hipGetDeviceProperties(void* properties, int device);
int hipModuleLoad(void** module, const char* path);
int hipModuleGetFunction(void** function, void* module, const char* name);
int hipModuleLaunchKernel(void* function, unsigned grid_x, unsigned grid_y,
                          unsigned grid_z, unsigned group_x, unsigned group_y,
                          unsigned group_z, unsigned shared, void* stream,
                          void** arguments, void** extra);
int hipLaunchKernel(const void* kernel, Extent grid, Extent group,
                    void** arguments, size_t shared, void* stream);
// The handles of the kernels in library_binary.hip.
extern const char test_axpy[], test_philox[];
}

namespace {

constexpr int kInternalError = 6;

unsigned Groups(unsigned items) {
  return (items + kGroupSize - 1) / kGroupSize;
}

std::string CurrentProcessor() {
  alignas(8) char properties[abi::kHip5Properties.size] = {};
  int device = 0;
  hipGetDevice(&device);
  hipGetDeviceProperties(properties, device);
  const std::string target = properties + abi::kHip5Properties.arch_name;
  return target.substr(0, target.find(':'));
}

std::filesystem::path KernelFolder() {
  if (const char* folder = std::getenv("ROCBLAS_TENSILE_LIBPATH")) {
    return folder;
  }
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&KernelFolder), &self);
  return std::filesystem::path(self.dli_fname).parent_path() /
         "rocblas/library";
}

// Aborts without an index, as rocBLAS does.
void* LoadGemm() {
  const std::string processor = CurrentProcessor();
  const std::string index_path =
      KernelFolder() / ("TensileLibrary_lazy_" + processor + ".dat");
  std::ifstream file(index_path);
  const std::string index(std::istreambuf_iterator<char>(file), {});
  const size_t name = index.find("test_gemm");
  if (name == std::string::npos) {
    std::fprintf(stderr, "rocBLAS error: Cannot read %s\n", index_path.c_str());
    std::abort();
  }
  // The byte before a short MessagePack string holds its length.
  const std::string kernel = index.substr(name, index[name - 1] & 0x1f);
  const std::string code =
      KernelFolder() / ("Kernels.so-000-" + processor + ".hsaco");
  void* module = nullptr;
  void* function = nullptr;
  if (hipModuleLoad(&module, code.c_str()) == 0) {
    hipModuleGetFunction(&function, module, kernel.c_str());
  }
  return function;
}

Matrix View(const void* elements, int operation, U32 stride) {
  return operation == abi::kTransposed
             ? Matrix{const_cast<void*>(elements), stride, 1}
             : Matrix{const_cast<void*>(elements), 1, stride};
}

int Gemm(GemmArguments in) {
  static void* const kernel = LoadGemm();
  void* arguments = &in;
  return kernel != nullptr && hipModuleLaunchKernel(
                                  kernel, Groups(in.m * in.n), 1, 1, kGroupSize,
                                  1, 1, 0, nullptr, &arguments, nullptr) == 0
             ? 0
             : kInternalError;
}

template <typename Arguments>
int Launch(const void* kernel, Arguments in) {
  void* arguments = &in;
  return hipLaunchKernel(kernel, {Groups(in.count)}, {kGroupSize}, &arguments,
                         0, nullptr) == 0
             ? 0
             : kInternalError;
}

struct Layout {
  U32 rows;
  U32 columns;
  U32 stride;
};

struct Matmul {
  int operations[2];
};

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int rocblas_create_handle(void** /*handle*/) { return 0; }

int rocblas_sgemm(void* /*handle*/, int operation_a, int operation_b, U32 m,
                  U32 n, U32 k, const float* alpha, const void* a, int lda,
                  const void* b, int ldb, const float* beta, void* c, int ldc) {
  return Gemm({View(a, operation_a, lda), View(b, operation_b, ldb),
               View(c, abi::kPlain, ldc), m, n, k, *alpha, *beta, false});
}

int rocblas_hgemm(void* /*handle*/, int operation_a, int operation_b, U32 m,
                  U32 n, U32 k, const _Float16* alpha, const void* a, int lda,
                  const void* b, int ldb, const _Float16* beta, void* c,
                  int ldc) {
  return Gemm({View(a, operation_a, lda), View(b, operation_b, ldb),
               View(c, abi::kPlain, ldc), m, n, k, *alpha, *beta, true});
}

int rocblas_saxpy(void* /*handle*/, U32 count, const float* alpha,
                  const float* x, int /*step_x*/, float* y, int /*step_y*/) {
  return Launch(test_axpy, AxpyArguments{x, y, count, *alpha});
}

int rocrand_create_generator(U64** seed, int /*type*/) {
  *seed = new U64();
  return 0;
}

int rocrand_set_seed(U64* seed, U64 value) {
  *seed = value;
  return 0;
}

int rocrand_generate(const U64* seed, U32* values, size_t count) {
  return Launch(test_philox,
                PhiloxArguments{values, *seed, static_cast<U32>(count)});
}

int hipblasLtCreate(void** /*handle*/) { return 0; }
int hipblasLtMatmulPreferenceCreate(void** /*preference*/) { return 0; }
int hipblasLtMatmulPreferenceSetAttribute(void* /*preference*/, int /*key*/,
                                          const void* /*value*/,
                                          size_t /*size*/) {
  return 0;
}

int hipblasLtMatrixLayoutCreate(Layout** layout, int /*type*/, uint64_t rows,
                                uint64_t columns, int64_t stride) {
  *layout = new Layout{static_cast<U32>(rows), static_cast<U32>(columns),
                       static_cast<U32>(stride)};
  return 0;
}

int hipblasLtMatmulDescCreate(Matmul** matmul, int /*compute*/, int /*scale*/) {
  *matmul = new Matmul{{abi::kPlain, abi::kPlain}};
  return 0;
}

int hipblasLtMatmulDescSetAttribute(Matmul* matmul, int key, const int* value,
                                    size_t /*size*/) {
  matmul->operations[key] = *value;
  return 0;
}

int hipblasLtMatmulAlgoGetHeuristic(void* /*handle*/, void* /*matmul*/,
                                    void* /*a*/, void* /*b*/, void* /*c*/,
                                    void* /*d*/, void* /*preference*/,
                                    int /*wanted*/, void* /*results*/,
                                    int* found) {
  *found = 1;
  return 0;
}

int hipblasLtMatmul(void* /*handle*/, const Matmul* matmul, const float* alpha,
                    const void* a, const Layout* layout_a, const void* b,
                    const Layout* layout_b, const float* beta, const void* c,
                    const Layout* layout_c, void* /*d*/, void* /*layout_d*/,
                    const void* /*algorithm*/, void* /*workspace*/,
                    size_t /*workspace_size*/, void* /*stream*/) {
  const auto [operation_a, operation_b] = matmul->operations;
  return Gemm({View(a, operation_a, layout_a->stride),
               View(b, operation_b, layout_b->stride),
               View(c, abi::kPlain, layout_c->stride), layout_c->rows,
               layout_c->columns,
               operation_a == abi::kPlain ? layout_a->columns : layout_a->rows,
               *alpha, *beta, true});
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)

}  // namespace gfxdepot::kernels
