#include "kernels/library_checks.h"

#include <array>
#include <cstdint>
#include <cstring>

#include "kernels/abi.h"
#include "kernels/philox.h"
#include "kernels/report.h"

namespace gfxdepot::kernels {
namespace {

using abi::Handle;

// A library's statuses that mean something other than its own failure.
struct Statuses {
  int out_of_memory;
  int no_kernel;
};

// Calls a library, and fails unless it reports success.
class Caller {
 public:
  Caller(const LoadedLibrary& subject, Statuses statuses)
      : subject_(subject), statuses_(statuses) {}

  template <typename Function, typename... Arguments>
  void operator()(Function function, Arguments... arguments) const {
    // Libraries read HIP's last error as their own, so none may be left over.
    subject_.hip.Try(abi::kHipTakeLastError);
    const int status = Call(subject_.library, function, arguments...);
    if (status != 0) Explain(function.name, status);
  }

 private:
  [[noreturn]] void Explain(const std::string& function, int status) const {
    std::string detail = function + " returned " + std::to_string(status);
    if (status == statuses_.out_of_memory) Fail(Outcome::kBusy, detail);
    if (const int error = subject_.hip.Try(abi::kHipTakeLastError)) {
      detail += ", and " + subject_.hip.Describe("HIP", error);
      Fail(Hip::OutcomeOf(error), detail);
    }
    Fail(status == statuses_.no_kernel ? Outcome::kNoCode : Outcome::kCrash,
         detail);
  }

  const LoadedLibrary& subject_;
  Statuses statuses_;
};

template <typename To, typename From>
std::vector<To> Converted(const std::vector<From>& values) {
  return std::vector<To>(values.begin(), values.end());
}

std::vector<double> WholeNumbers(Random& random, int count, int limit) {
  std::vector<double> values(count);
  for (double& value : values) value = Between(random, -limit, limit);
  return values;
}

struct Shape {
  int operation_a() const {
    return form[0] == 'T' ? abi::kTransposed : abi::kPlain;
  }
  int operation_b() const {
    return form[1] == 'T' ? abi::kTransposed : abi::kPlain;
  }
  int rows_a() const { return form[0] == 'T' ? k : m; }
  int rows_b() const { return form[1] == 'T' ? n : k; }

  std::string Name() const {
    return form + (" " + std::to_string(m)) + "x" + std::to_string(n) + "x" +
           std::to_string(k);
  }

  // Whether A and B are transposed: "NT".
  const char* form;
  int m;
  int n;
  int k;
};

// Whole tiles and ragged edges, which take different kernels.
constexpr std::array<Shape, 4> kShapes = {{{"NN", 128, 128, 64},
                                           {"NT", 33, 17, 9},
                                           {"TN", 96, 40, 128},
                                           {"TT", 7, 130, 31}}};
constexpr int kAlpha = 2;
constexpr int kBeta = -1;

// C = alpha * A * B + beta * C, by columns. Every partial sum is a whole number
// below 2048, so even fp16 holds it exactly, in whatever order it is added up.
struct Product {
  Product(const Shape& shape, Random& random)
      : a(WholeNumbers(random, shape.m * shape.k, 2)),
        b(WholeNumbers(random, shape.k * shape.n, 3)),
        c(WholeNumbers(random, shape.m * shape.n, 100)) {
    const bool plain_a = shape.operation_a() == abi::kPlain;
    const bool plain_b = shape.operation_b() == abi::kPlain;
    for (int column = 0; column < shape.n; ++column) {
      for (int row = 0; row < shape.m; ++row) {
        double sum = 0;
        for (int i = 0; i < shape.k; ++i) {
          sum += a[plain_a ? i * shape.m + row : row * shape.k + i] *
                 b[plain_b ? column * shape.k + i : i * shape.n + column];
        }
        expected.push_back(kAlpha * sum + kBeta * c[expected.size()]);
      }
    }
  }

  std::vector<double> a;
  std::vector<double> b;
  std::vector<double> c;
  std::vector<double> expected;
};

// `multiply` gets the three matrices on the GPU, and overwrites the last.
template <typename T, typename Multiply>
void CheckProduct(const LoadedLibrary& subject, const std::string& name,
                  const Shape& shape, Multiply multiply) {
  BeginStep(name + " " + shape.Name());
  const Product product(shape, subject.random);
  const DeviceArray<T> a(subject.hip, Converted<T>(product.a));
  const DeviceArray<T> b(subject.hip, Converted<T>(product.b));
  const DeviceArray<T> c(subject.hip, Converted<T>(product.c));
  multiply(a.address(), b.address(), c.address());
  EndEssentialCheck(Mismatch(product.expected, Converted<double>(c.Read())));
}

template <typename T>
void CheckGemms(const LoadedLibrary& subject, const Caller& call, Handle handle,
                const std::string& name, abi::Gemm gemm) {
  const T alpha = kAlpha;
  const T beta = kBeta;
  for (const Shape& shape : kShapes) {
    CheckProduct<T>(subject, name, shape, [&](void* a, void* b, void* c) {
      call(gemm, handle, shape.operation_a(), shape.operation_b(), shape.m,
           shape.n, shape.k, &alpha, a, shape.rows_a(), b, shape.rows_b(),
           &beta, c, shape.m);
    });
  }
}

void CheckSaxpy(const LoadedLibrary& subject, const Caller& call,
                Handle handle) {
  BeginStep("saxpy");
  constexpr int kCount = 1000;
  const float alpha = kAlpha;
  const std::vector<double> x = WholeNumbers(subject.random, kCount, 10'000);
  std::vector<double> y = WholeNumbers(subject.random, kCount, 10'000);
  const DeviceArray<float> gpu_x(subject.hip, Converted<float>(x));
  const DeviceArray<float> gpu_y(subject.hip, Converted<float>(y));
  call(abi::kRocblasSaxpy, handle, kCount, &alpha, gpu_x.address(), 1,
       gpu_y.address(), 1);
  for (int i = 0; i < kCount; ++i) y[i] += alpha * x[i];
  EndEssentialCheck(Mismatch(y, Converted<double>(gpu_y.Read())));
}

void CheckRocblas(const LoadedLibrary& subject) {
  const Caller call(subject,
                    {abi::kRocblasMemoryError, abi::kRocblasNotImplemented});
  BeginStep("start rocBLAS");
  Handle handle = nullptr;
  call(abi::kRocblasCreate, &handle);
  CheckGemms<float>(subject, call, handle, "sgemm", abi::kRocblasSgemm);
  CheckGemms<_Float16>(subject, call, handle, "hgemm", abi::kRocblasHgemm);
  // Level-1 kernels are in the binary, not among Tensile's files.
  CheckSaxpy(subject, call, handle);
}

void CheckHipblaslt(const LoadedLibrary& subject) {
  const Caller call(subject, {abi::kLtAllocationFailed, abi::kLtNotSupported});
  // fp16, summed in fp32, is what hipBLASLt has on all of its processors.
  constexpr Shape kShape = {"TN", 128, 64, 128};
  const auto layout = [&](int rows, int columns) {
    Handle created = nullptr;
    call(abi::kLtCreateLayout, &created, abi::kLtHalf, rows, columns, rows);
    return created;
  };
  BeginStep("start hipBLASLt");
  Handle handle = nullptr;
  call(abi::kLtCreate, &handle);
  Handle layout_a = layout(kShape.k, kShape.m);
  Handle layout_b = layout(kShape.k, kShape.n);
  Handle layout_c = layout(kShape.m, kShape.n);
  Handle matmul = nullptr;
  call(abi::kLtCreateMatmul, &matmul, abi::kLtComputeInFloat, abi::kLtFloat);
  call(abi::kLtSetMatmul, matmul, abi::kLtTransposeA, &abi::kTransposed,
       sizeof(int));
  call(abi::kLtSetMatmul, matmul, abi::kLtTransposeB, &abi::kPlain,
       sizeof(int));

  const uint64_t workspace_size = 32 << 20;
  const DeviceArray<char> workspace(subject.hip, workspace_size);
  Handle preference = nullptr;
  call(abi::kLtCreatePreference, &preference);
  call(abi::kLtSetPreference, preference, abi::kLtMaxWorkspace, &workspace_size,
       sizeof workspace_size);
  alignas(8) std::array<char, abi::kLtResultRoom> algorithm{};
  int found = 0;
  call(abi::kLtHeuristic, handle, matmul, layout_a, layout_b, layout_c,
       layout_c, preference, 1, algorithm.data(), &found);
  if (found == 0) Fail(Outcome::kNoCode, "it has no kernel for an fp16 matmul");

  const float alpha = kAlpha;
  const float beta = kBeta;
  CheckProduct<_Float16>(
      subject, "matmul", kShape, [&](void* a, void* b, void* c) {
        call(abi::kLtMatmul, handle, matmul, &alpha, a, layout_a, b, layout_b,
             &beta, c, layout_c, c, layout_c, algorithm.data(),
             workspace.address(), workspace_size, nullptr);
      });
}

void CheckRocrand(const LoadedLibrary& subject) {
  const Caller call(
      subject, {abi::kRocrandAllocationFailed, abi::kRocrandLaunchFailure});
  BeginStep("philox");
  const uint64_t seed = subject.random();
  std::vector<double> expected(4096);
  for (U32 i = 0; i < expected.size(); ++i) expected[i] = Philox(seed, i);
  const DeviceArray<U32> stream(subject.hip, std::vector<U32>(expected.size()));
  Handle generator = nullptr;
  call(abi::kRocrandCreate, &generator, abi::kRocrandPhilox);
  call(abi::kRocrandSetSeed, generator, seed);
  call(abi::kRocrandGenerate, generator, stream.address(), expected.size());
  EndEssentialCheck(Mismatch(expected, Converted<double>(stream.Read())));
}

// What clang emits for each translation unit with device code.
struct BundleWrapper {
  static constexpr uint32_t kEmbedded = 0x48495046;

  uint32_t magic;
  uint32_t version;
  const void* bundle;
  const void* unused;
};

void FinishLoading(const Hip& hip, const std::string& what, int error,
                   Handle module) {
  if (error != 0) {
    // HIP versions differ in the error that they give for "no such target".
    Fail(error == abi::kHipOutOfMemory ? Outcome::kBusy : Outcome::kNoCode,
         hip.Describe(("loading " + what).c_str(), error));
  }
  hip.Try(abi::kHipUnload, module);
}

}  // namespace

Computation FindComputation(const std::string& interface) {
  if (interface == "rocblas") return CheckRocblas;
  if (interface == "hipblaslt") return CheckHipblaslt;
  if (interface == "rocrand") return CheckRocrand;
  return nullptr;
}

void LoadEmbeddedCode(const Hip& hip, const SharedLibrary& library) {
  BeginStep("embedded code");
  const std::span<const char> section = library.BundleWrappers();
  const size_t count = section.size() / sizeof(BundleWrapper);
  size_t loaded = 0;
  for (size_t i = 0; i < count; ++i) {
    BundleWrapper wrapper{};
    std::memcpy(&wrapper, &section[i * sizeof wrapper], sizeof wrapper);
    // The others point into a kpack archive, which only a launch opens.
    if (wrapper.magic != BundleWrapper::kEmbedded) continue;
    Handle module = nullptr;
    const int error = hip.Try(abi::kHipLoadData, &module, wrapper.bundle);
    FinishLoading(hip, "bundle " + std::to_string(i), error, module);
    ++loaded;
  }
  PassCheck(std::to_string(loaded) + " of " + std::to_string(count) +
            " bundles loaded");
}

void LoadCodeFiles(const Hip& hip, const std::vector<std::string>& paths) {
  if (paths.empty()) return;
  BeginStep("code files");
  for (const std::string& path : paths) {
    Handle module = nullptr;
    const int error = hip.Try(abi::kHipLoadFile, &module, path.c_str());
    FinishLoading(hip, path, error, module);
  }
  PassCheck(std::to_string(paths.size()) + " loaded");
}

}  // namespace gfxdepot::kernels
