// The host side of the test library: as much of rocBLAS, hipBLASLt and rocRAND
// as the checker calls. It is linked against HIP 5 and HIP 6, so it declares
// what it needs of them itself.

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#endif

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <map>
#include <optional>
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

// As rocBLAS asks for it, which on Windows is in the program's code page.
std::string OwnFile() {
#ifdef _WIN32
  std::array<char, MAX_PATH + 1> name{};
  GetModuleFileNameA(GetModuleHandleA("rocblas.dll"), name.data(), MAX_PATH);
  return name.data();
#else
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&OwnFile), &self);
  return self.dli_fname;
#endif
}

std::string KernelFile(const std::string& name) {
  if (const char* folder = std::getenv("ROCBLAS_TENSILE_LIBPATH")) {
    return folder + ("/" + name);
  }
  const std::string own = OwnFile();
  const std::string folder = own.substr(0, own.find_last_of("/\\") + 1);
#ifdef _WIN32
  if (GetFileAttributesA((folder + "library").c_str()) !=
      INVALID_FILE_ATTRIBUTES) {
    return folder + "library/" + name;
  }
#endif
  return folder + "rocblas/library/" + name;
}

// Aborts without one, as rocBLAS does.
std::string ReadIndex() {
  const std::string path =
      KernelFile("TensileLibrary_lazy_" + CurrentProcessor() + ".dat");
  std::ifstream file(path, std::ios::binary);
  std::string index(std::istreambuf_iterator<char>(file), {});
  if (index.find("test_gemm") == std::string::npos) {
    std::fprintf(stderr, "rocBLAS error: Cannot read %s\n", path.c_str());
    std::abort();
  }
  return index;
}

// Empty if the index has no such key. test_library.cc lists them.
std::string FromIndex(const std::string& key) {
  static const auto& index = *new std::string(ReadIndex());
  const size_t found = index.find(key);
  if (found == std::string::npos) return "";
  // The byte before a short MessagePack string holds its length.
  const size_t value = found + key.size() + 1;
  return index.substr(value, index[value - 1] & 0x1f);
}

// Null if it cannot be loaded.
void* FindKernel(const std::string& name) {
  static void* const module = [] {
    const std::string code =
        KernelFile("Kernels.so-000-" + CurrentProcessor() + ".hsaco");
    void* loaded = nullptr;
    hipModuleLoad(&loaded, code.c_str());
    return loaded;
  }();
  void* function = nullptr;
  if (module != nullptr) hipModuleGetFunction(&function, module, name.c_str());
  return function;
}

struct Problem {
  // Whether the index names its family under that key, in all forms or in this.
  bool IsNamedBy(const std::string& key) const {
    const auto letter = [](int operation) {
      return "NTC"[operation - abi::kPlain];
    };
    const std::string named = FromIndex(key);
    return named == family ||
           named == family + " " + letter(operation_a) + letter(operation_b);
  }

  std::string Kernel() const {
    const char* hand_over = std::getenv("ROCBLAS_USE_HIPBLASLT");
    if (!FromIndex("handed").empty() &&
        (hand_over == nullptr || std::string(hand_over) != "0")) {
      return FromIndex("handed");
    }
    return FromIndex("only").empty() || IsNamedBy("only") ? FromIndex("name")
                                                          : "test_gemm_right";
  }

  // As Tensile names it.
  std::string family;
  int operation_a;
  int operation_b;
};

Matrix View(const void* elements, Number type, int operation, U32 stride) {
  const bool plain = operation == abi::kPlain;
  return {const_cast<void*>(elements), plain ? 1 : stride, plain ? stride : 1,
          type, operation == abi::kConjugated};
}

int Gemm(const Problem& problem, GemmArguments in) {
  if (problem.IsNamedBy("lacks")) return abi::kRocblasNotImplemented;
  void* const kernel = FindKernel(problem.Kernel());
  void* arguments = &in;
  return kernel != nullptr && hipModuleLaunchKernel(
                                  kernel, Groups(in.m * in.n), 1, 1, kGroupSize,
                                  1, 1, 0, nullptr, &arguments, nullptr) == 0
             ? 0
             : kInternalError;
}

// A family of gemm_ex and of hipBLASLt.
struct Types {
  std::string family;
  Number input;
  Number output;
};

// The two libraries number their types apart. Nothing for any other pair.
std::optional<Types> TypesOf(int input, int output) {
  const std::map<int, Number> numbers = {
      {abi::kRocblasFloat, Number::kFloat},   {abi::kLtFloat, Number::kFloat},
      {abi::kRocblasHalf, Number::kHalf},     {abi::kLtHalf, Number::kHalf},
      {abi::kRocblasBfloat, Number::kBfloat}, {abi::kLtBfloat, Number::kBfloat},
      {abi::kRocblasInt8, Number::kInt8},     {abi::kLtInt8, Number::kInt8},
      {abi::kRocblasInt32, Number::kInt32},   {abi::kLtInt32, Number::kInt32},
      {abi::kLtDouble, Number::kDouble}};
  if (!numbers.contains(input) || !numbers.contains(output)) return {};
  for (Types types : {Types{"SS", Number::kFloat, Number::kFloat},
                      Types{"DD", Number::kDouble, Number::kDouble},
                      Types{"HH_HPA", Number::kHalf, Number::kHalf},
                      Types{"HS_HPA", Number::kHalf, Number::kFloat},
                      Types{"BB_HPA", Number::kBfloat, Number::kBfloat},
                      Types{"BS_HPA", Number::kBfloat, Number::kFloat},
                      Types{"I8I_HPA", Number::kInt8, Number::kInt32}}) {
    if (types.input == numbers.at(input) &&
        types.output == numbers.at(output)) {
      return types;
    }
  }
  return std::nullopt;
}

// Alpha or beta, which has the type of the sums.
float Factor(const void* value, const Types& types) {
  if (types.output == Number::kInt32) return *static_cast<const int*>(value);
  return types.output == Number::kDouble ? *static_cast<const double*>(value)
                                         : *static_cast<const float*>(value);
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
  int type;
  U32 rows;
  U32 columns;
  U32 stride;
};

struct Matmul {
  Problem ProblemOf(const Types& types) const {
    return {types.family, attributes[abi::kLtTransposeA],
            attributes[abi::kLtTransposeB]};
  }

  // By their keys, but for the bias.
  std::array<int, 5> attributes = {abi::kPlain, abi::kPlain};
  const void* bias = nullptr;
};

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int rocblas_create_handle(void** /*handle*/) { return 0; }

// A complex alpha or beta is taken for its real part.
#define DEFINE_GEMM(name, family, Real, type, complex)                         \
  int name(void*, int operation_a, int operation_b, U32 m, U32 n, U32 k,       \
           const Real* alpha, const void* a, int lda, const void* b, int ldb,  \
           const Real* beta, void* c, int ldc) {                               \
    return Gemm(                                                               \
        {family, operation_a, operation_b},                                    \
        {View(a, type, operation_a, lda), View(b, type, operation_b, ldb),     \
         View(c, type, abi::kPlain, ldc), m, n, k, static_cast<float>(*alpha), \
         static_cast<float>(*beta), complex, nullptr});                        \
  }

DEFINE_GEMM(rocblas_sgemm, "SS", float, Number::kFloat, false)
DEFINE_GEMM(rocblas_hgemm, "HH", _Float16, Number::kHalf, false)
DEFINE_GEMM(rocblas_dgemm, "DD", double, Number::kDouble, false)
DEFINE_GEMM(rocblas_cgemm, "CC", float, Number::kFloat, true)
DEFINE_GEMM(rocblas_zgemm, "ZZ", double, Number::kDouble, true)

int rocblas_gemm_ex(void* /*handle*/, int operation_a, int operation_b, U32 m,
                    U32 n, U32 k, const void* alpha, const void* a, int type_a,
                    int lda, const void* b, int /*type_b*/, int ldb,
                    const void* beta, const void* c, int type_c, int ldc,
                    void* /*d*/, int /*type_d*/, int /*ldd*/, int /*compute*/,
                    int /*algorithm*/, int /*solution*/, unsigned /*flags*/) {
  const std::optional<Types> types = TypesOf(type_a, type_c);
  if (!types) return abi::kRocblasNotImplemented;
  return Gemm({types->family, operation_a, operation_b},
              {View(a, types->input, operation_a, lda),
               View(b, types->input, operation_b, ldb),
               View(c, types->output, abi::kPlain, ldc), m, n, k,
               Factor(alpha, *types), Factor(beta, *types), false, nullptr});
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

int hipblasLtMatrixLayoutCreate(Layout** layout, int type, uint64_t rows,
                                uint64_t columns, int64_t stride) {
  *layout = new Layout{type, static_cast<U32>(rows), static_cast<U32>(columns),
                       static_cast<U32>(stride)};
  return 0;
}

int hipblasLtMatmulDescCreate(Matmul** matmul, int /*compute*/, int /*scale*/) {
  *matmul = new Matmul;
  return 0;
}

int hipblasLtMatmulDescSetAttribute(Matmul* matmul, int key, const void* value,
                                    size_t /*size*/) {
  if (key == abi::kLtBias) {
    matmul->bias = *static_cast<const void* const*>(value);
  } else {
    matmul->attributes.at(key) = *static_cast<const int*>(value);
  }
  return 0;
}

int hipblasLtMatmulAlgoGetHeuristic(void* /*handle*/, const Matmul* matmul,
                                    const Layout* a, void* /*b*/,
                                    const Layout* c, void* /*d*/,
                                    void* /*preference*/, int /*wanted*/,
                                    void* /*results*/, int* found) {
  const std::optional<Types> types = TypesOf(a->type, c->type);
  if (!types) return abi::kLtInternalError;
  *found = matmul->ProblemOf(*types).IsNamedBy("lacks") ? 0 : 1;
  return 0;
}

int hipblasLtMatmul(void* /*handle*/, const Matmul* matmul, const void* alpha,
                    const void* a, const Layout* layout_a, const void* b,
                    const Layout* layout_b, const void* beta, const void* c,
                    const Layout* layout_c, void* /*d*/, void* /*layout_d*/,
                    const void* /*algorithm*/, void* /*workspace*/,
                    size_t /*workspace_size*/, void* /*stream*/) {
  const std::optional<Types> types = TypesOf(layout_a->type, layout_c->type);
  if (!types) return abi::kLtNotSupported;
  const Problem problem = matmul->ProblemOf(*types);
  const bool biased = matmul->attributes[abi::kLtEpilogue] == abi::kLtAddBias;
  return Gemm(
      problem,
      {View(a, types->input, problem.operation_a, layout_a->stride),
       View(b, types->input, problem.operation_b, layout_b->stride),
       View(c, types->output, abi::kPlain, layout_c->stride), layout_c->rows,
       layout_c->columns,
       problem.operation_a == abi::kPlain ? layout_a->columns : layout_a->rows,
       Factor(alpha, *types), Factor(beta, *types), false,
       biased ? matmul->bias : nullptr});
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)

}  // namespace gfxdepot::kernels
