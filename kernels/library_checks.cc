#include "kernels/library_checks.h"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "kernels/abi.h"
#include "kernels/philox.h"
#include "kernels/protocol.h"
#include "kernels/report.h"
#include "kernels/watch.h"

namespace gfxdepot::kernels {
namespace {

// As the names of Tensile's files have them.
std::string TypesOf(const Family& family) {
  return std::string(family.a.letters) + family.c.letters;
}

bool IsListed(const LoadedLibrary& subject, const Family& family) {
  return subject.listed.empty() ||
         std::ranges::count(subject.listed, TypesOf(family)) > 0;
}

// False if the library has no kernel for it.
bool CheckProduct(const LoadedLibrary& subject, const Multiplier& multiplier,
                  const Family& family, const Shape& shape) {
  BeginStep(family.name + " " + shape.Name());
  const Product product = DrawProduct(family, shape, subject.random);
  const std::vector<char> alpha =
      family.sum.Encode(std::vector{1.0 * kAlpha, 0.0});
  const std::vector<char> beta =
      family.sum.Encode(std::vector{1.0 * kBeta, 0.0});
  const DeviceArray<char> a(subject.hip, family.a.Encode(product.a));
  const DeviceArray<char> b(subject.hip, family.b.Encode(product.b));
  const DeviceArray<char> c(subject.hip, family.c.Encode(product.c));
  std::optional<DeviceArray<char>> bias;
  if (shape.biased) bias.emplace(subject.hip, family.c.Encode(product.bias));
  if (!multiplier.multiply({family, shape, alpha.data(), beta.data(),
                            a.address(), b.address(), c.address(),
                            bias ? bias->address() : nullptr})) {
    TakeKernelSources();
    return false;
  }
  RequireMatch(Mismatch(product.expected, family.c.Decode(c.Read())));
  for (const std::string& path : TakeKernelSources()) {
    Record({protocol::kComputedRecord, path});
  }
  return true;
}

// False if the library has no kernel for it in any form.
bool CheckFamily(const LoadedLibrary& subject, const Multiplier& multiplier,
                 const Family& family) {
  Record({protocol::kFamilyRecord, family.name});
  std::string computed;
  std::vector<std::string> lacking;
  for (const std::string& form : FormsOf(family)) {
    bool any = false;
    std::vector<std::string> shapes;
    for (Shape shape :
         family.gates ? multiplier.gating_shapes : multiplier.other_shapes) {
      shape.form = form;
      if (CheckProduct(subject, multiplier, family, shape)) {
        any = true;
      } else {
        shapes.push_back(shape.Name());
      }
    }
    if (any) {
      computed += (computed.empty() ? "" : ", ") + form;
      lacking.insert(lacking.end(), shapes.begin(), shapes.end());
    } else {
      lacking.push_back(form);
    }
  }
  if (computed.empty()) {
    Record({protocol::kSkippedRecord, family.name});
    return false;
  }
  for (const std::string& form : lacking) {
    Record({protocol::kSkippedRecord, family.name + " " + form});
  }
  PassCheck(family.name, computed);
  return true;
}

void CheckRocrand(const LoadedLibrary& subject) {
  const Caller call(
      subject, {abi::kRocrandAllocationFailed, {abi::kRocrandLaunchFailure}});
  BeginStep("philox");
  const uint64_t seed = subject.random();
  std::vector<double> expected(4096);
  for (U32 i = 0; i < expected.size(); ++i) expected[i] = Philox(seed, i);
  const DeviceArray<U32> stream(subject.hip, std::vector<U32>(expected.size()));
  abi::Handle generator = nullptr;
  call(abi::kRocrandCreate, &generator, abi::kRocrandPhilox);
  call(abi::kRocrandSetSeed, generator, seed);
  call(abi::kRocrandGenerate, generator, stream.address(), expected.size());
  const std::vector<U32> values = stream.Read();
  EndEssentialCheck(
      Mismatch(expected, std::vector<double>(values.begin(), values.end())));
  Record({protocol::kComputedRecord, subject.library.Path()});
}

}  // namespace

Computation FindComputation(const std::string& interface) {
  if (interface == "rocblas") return CheckRocblas;
  if (interface == "hipblaslt") return CheckHipblaslt;
  if (interface == "rocrand") return CheckRocrand;
  return nullptr;
}

bool Caller::LacksKernel(int status) const {
  return std::ranges::count(statuses_.no_kernel, status) > 0;
}

void Caller::Explain(const std::string& function, int status) const {
  std::string detail = function + " returned " + std::to_string(status);
  if (status == statuses_.out_of_memory) Fail(Outcome::kBusy, detail);
  if (const int error = subject_.hip.Try(abi::kHipTakeLastError)) {
    detail += ", and " + subject_.hip.Describe("HIP", error);
    Fail(Hip::OutcomeOf(error), detail);
  }
  Fail(LacksKernel(status) ? Outcome::kNoCode : Outcome::kCrash, detail);
}

void CheckFamilies(const LoadedLibrary& subject, const Multiplier& multiplier) {
  bool any = false;
  for (const Family& family : multiplier.families) {
    const bool listed = IsListed(subject, family);
    if (family.gates != subject.gating) {
      if (listed && !family.gates) Record({protocol::kOthersRecord});
    } else if (!listed) {
      if (family.gates) Record({protocol::kSkippedRecord, family.name});
    } else if (std::ranges::count(subject.done, family.name) == 0) {
      any |= CheckFamily(subject, multiplier, family);
    }
  }
  if (!subject.gating) return;
  for (const std::string& types : subject.listed) {
    if (std::ranges::count(multiplier.families, types, TypesOf) == 0) {
      Record({protocol::kSkippedRecord, "type " + types + ", not tried"});
    }
  }
  if (any) return;
  BeginStep("multiply");
  Fail(Outcome::kNoCode, "it has no kernel for fp32, fp16 or bf16");
}

}  // namespace gfxdepot::kernels
