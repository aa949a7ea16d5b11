#include <map>
#include <string>
#include <vector>

#include "kernels/abi.h"
#include "kernels/library_checks.h"
#include "kernels/protocol.h"
#include "kernels/report.h"

namespace gfxdepot::kernels {
namespace {

std::vector<Family> Families() {
  return {
      {"sgemm", true, kFp32, kFp32, kFp32, kFp32},
      {"gemm_ex fp16", true, kFp16, kFp16, kFp16, kFp32},
      {"gemm_ex bf16", true, kBf16, kBf16, kBf16, kFp32},
      {"gemm_ex fp16 to fp32", true, kFp16, kFp16, kFp32, kFp32},
      {"gemm_ex bf16 to fp32", true, kBf16, kBf16, kFp32, kFp32},
      {"hgemm", false, kFp16, kFp16, kFp16, kFp16},
      {"dgemm", false, kFp64, kFp64, kFp64, kFp64},
      {"cgemm", false, kComplex32, kComplex32, kComplex32, kComplex32},
      {"zgemm", false, kComplex64, kComplex64, kComplex64, kComplex64},
      {"gemm_ex int8 to int32", false, kInt8, kInt8, kInt32, kInt32},
  };
}

bool Multiply(const Caller& call, abi::Handle handle,
              const Multiplication& in) {
  const std::map<std::string, abi::Gemm> of_one_type = {
      {"sgemm", abi::kRocblasSgemm},
      {"hgemm", abi::kRocblasHgemm},
      {"dgemm", abi::kRocblasDgemm},
      {"cgemm", abi::kRocblasCgemm},
      {"zgemm", abi::kRocblasZgemm}};
  const Family& family = in.family;
  const Shape& shape = in.shape;
  if (of_one_type.contains(family.name)) {
    return call.IfItCan(of_one_type.at(family.name), handle,
                        shape.operation_a(), shape.operation_b(), shape.m,
                        shape.n, shape.k, in.alpha, in.a, shape.rows_a(), in.b,
                        shape.rows_b(), in.beta, in.c, shape.m);
  }
  return call.IfItCan(
      abi::kRocblasGemmEx, handle, shape.operation_a(), shape.operation_b(),
      shape.m, shape.n, shape.k, in.alpha, in.a, family.a.rocblas_type,
      shape.rows_a(), in.b, family.b.rocblas_type, shape.rows_b(), in.beta,
      in.c, family.c.rocblas_type, shape.m, in.c, family.c.rocblas_type,
      shape.m, family.sum.rocblas_type, abi::kRocblasOwnChoice, 0, 0);
}

// Level-1 kernels are in the binary, not among Tensile's files.
void CheckSaxpy(const LoadedLibrary& subject, const Caller& call,
                abi::Handle handle) {
  BeginStep("saxpy");
  constexpr int kCount = 1000;
  const float alpha = kAlpha;
  const std::vector<double> x = WholeNumbers(subject.random, kCount, 2000);
  std::vector<double> y = WholeNumbers(subject.random, kCount, 2000);
  const DeviceArray<char> gpu_x(subject.hip, kFp32.Encode(x));
  const DeviceArray<char> gpu_y(subject.hip, kFp32.Encode(y));
  call(abi::kRocblasSaxpy, handle, kCount, &alpha, gpu_x.address(), 1,
       gpu_y.address(), 1);
  for (int i = 0; i < kCount; ++i) y[i] += alpha * x[i];
  EndEssentialCheck(Mismatch(y, kFp32.Decode(gpu_y.Read())));
  Record({protocol::kComputedRecord, subject.library.Path()});
}

}  // namespace

void CheckRocblas(const LoadedLibrary& subject) {
  const Caller call(subject,
                    {abi::kRocblasMemoryError,
                     {abi::kRocblasNotImplemented, abi::kRocblasNotBuilt}});
  BeginStep("start rocBLAS");
  abi::Handle handle = nullptr;
  call(abi::kRocblasCreate, &handle);
  // Whole tiles, ragged edges, and sizes that only the fallback kernels take.
  CheckFamilies(subject,
                {.families = Families(),
                 .gating_shapes = {{128, 64, 32}, {33, 17, 9}, {3, 2, 5}},
                 .other_shapes = {{33, 17, 9}, {3, 2, 5}},
                 .multiply = [&](const Multiplication& in) {
                   return Multiply(call, handle, in);
                 }});
  if (subject.gating) CheckSaxpy(subject, call, handle);
}

}  // namespace gfxdepot::kernels
