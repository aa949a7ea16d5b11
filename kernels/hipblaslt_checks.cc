#include <array>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "kernels/abi.h"
#include "kernels/library_checks.h"
#include "kernels/report.h"

namespace gfxdepot::kernels {
namespace {

using abi::Handle;

constexpr uint64_t kWorkspaceSize = 32 << 20;

std::vector<Family> Families(const std::string& processor) {
  std::vector<Family> families = {
      {"matmul fp32", true, kFp32, kFp32, kFp32, kFp32},
      {"matmul fp16", true, kFp16, kFp16, kFp16, kFp32},
      {"matmul bf16", true, kBf16, kBf16, kBf16, kFp32},
      {"matmul fp16 to fp32", true, kFp16, kFp16, kFp32, kFp32},
      {"matmul bf16 to fp32", true, kBf16, kBf16, kFp32, kFp32},
      {"matmul fp64", false, kFp64, kFp64, kFp64, kFp64},
      {"matmul int8 to int32", false, kInt8, kInt8, kInt32, kInt32},
      {"matmul int8", false, kInt8, kInt8, kInt8, kInt32},
  };
  using Named = std::vector<std::pair<std::string, Element>>;
  const bool fnuz = processor.starts_with("gfx94");
  const Named inputs = {{"fp8", fnuz ? kFp8Fnuz : kFp8},
                        {"bf8", fnuz ? kBf8Fnuz : kBf8}};
  Named outputs = {{"fp32", kFp32}, {"fp16", kFp16}, {"bf16", kBf16}};
  outputs.insert(outputs.end(), inputs.begin(), inputs.end());
  for (const auto& [name_a, a] : inputs) {
    for (const auto& [name_b, b] : inputs) {
      for (const auto& [name_c, c] : outputs) {
        std::string name = "matmul " + name_a;
        if (name_b != name_a) name.append(" by ").append(name_b);
        families.push_back(
            {name.append(" to ").append(name_c), false, a, b, c, kFp32});
      }
    }
  }
  return families;
}

int ComputeTypeOf(const Element& sum) {
  if (sum.lt_type == abi::kLtInt32) return abi::kLtComputeInInt32;
  return sum.lt_type == abi::kLtDouble ? abi::kLtComputeInDouble
                                       : abi::kLtComputeInFloat;
}

// It frees nothing: the process is short-lived.
class Matmuls {
 public:
  explicit Matmuls(const LoadedLibrary& subject)
      : call_(subject, {abi::kLtAllocationFailed, {abi::kLtNotSupported}}),
        // Asked for a kernel, it gives "not implemented" as an internal error.
        ask_(subject, {abi::kLtAllocationFailed,
                       {abi::kLtNotSupported, abi::kLtInternalError}}),
        workspace_(subject.hip, kWorkspaceSize) {
    call_(abi::kLtCreate, &handle_);
    call_(abi::kLtCreatePreference, &preference_);
    call_(abi::kLtSetPreference, preference_, abi::kLtMaxWorkspace,
          &kWorkspaceSize, sizeof kWorkspaceSize);
  }

  bool Multiply(const Multiplication& in) const {
    const Shape& shape = in.shape;
    Handle matmul = Describe(in);
    Handle a = Layout(in.family.a, shape.rows_a(), shape.m * shape.k);
    Handle b = Layout(in.family.b, shape.rows_b(), shape.k * shape.n);
    Handle c = Layout(in.family.c, shape.m, shape.m * shape.n);
    alignas(8) std::array<char, abi::kLtResultRoom> algorithm{};
    int found = 0;
    if (!ask_.IfItCan(abi::kLtHeuristic, handle_, matmul, a, b, c, c,
                      preference_, 1, algorithm.data(), &found) ||
        found == 0) {
      return false;
    }
    call_(abi::kLtMatmul, handle_, matmul, in.alpha, in.a, a, in.b, b, in.beta,
          in.c, c, in.c, c, algorithm.data(), workspace_.address(),
          kWorkspaceSize, nullptr);
    return true;
  }

 private:
  Handle Layout(const Element& type, int rows, int elements) const {
    Handle layout = nullptr;
    call_(abi::kLtCreateLayout, &layout, type.lt_type, rows, elements / rows,
          rows);
    return layout;
  }

  Handle Describe(const Multiplication& in) const {
    Handle matmul = nullptr;
    call_(abi::kLtCreateMatmul, &matmul, ComputeTypeOf(in.family.sum),
          in.family.sum.lt_type);
    const auto set = [&](int attribute, int value) {
      call_(abi::kLtSetMatmul, matmul, attribute, &value, sizeof value);
    };
    set(abi::kLtTransposeA, in.shape.operation_a());
    set(abi::kLtTransposeB, in.shape.operation_b());
    if (in.bias != nullptr) {
      set(abi::kLtEpilogue, abi::kLtAddBias);
      set(abi::kLtBiasType, in.family.c.lt_type);
      call_(abi::kLtSetMatmul, matmul, abi::kLtBias,
            static_cast<const void*>(&in.bias), sizeof in.bias);
    }
    return matmul;
  }

  const Caller call_;
  const Caller ask_;
  const DeviceArray<char> workspace_;
  Handle handle_ = nullptr;
  Handle preference_ = nullptr;
};

}  // namespace

void CheckHipblaslt(const LoadedLibrary& subject) {
  BeginStep("start hipBLASLt");
  const Matmuls matmuls(subject);
  // A bias, which a model's linear layers have, may take other kernels.
  CheckFamilies(subject, {.families = Families(subject.processor),
                          .gating_shapes = {{128, 64, 64}, {64, 64, 48, true}},
                          .other_shapes = {{64, 64, 64}},
                          .multiply = [&](const Multiplication& in) {
                            return matmuls.Multiply(in);
                          }});
}

}  // namespace gfxdepot::kernels
