// What a staged library is asked to compute. Each check is recorded, and the
// first failure ends the process (report.h).

#ifndef GFXDEPOT_KERNELS_LIBRARY_CHECKS_H_
#define GFXDEPOT_KERNELS_LIBRARY_CHECKS_H_

#include <functional>
#include <string>
#include <vector>

#include "kernels/hip.h"
#include "kernels/products.h"
#include "kernels/references.h"
#include "kernels/system.h"

namespace gfxdepot::kernels {

struct LoadedLibrary {
  const Hip& hip;
  const SharedLibrary& library;
  Random& random;
  std::string processor;
  // Whether to compute with the families that gate, or with the others.
  bool gating;
  // As protocol::kListedKey and kDoneKey give them.
  std::vector<std::string> listed;
  std::vector<std::string> done;
};

// Computes through the library and compares with the CPU.
using Computation = void (*)(const LoadedLibrary& subject);

// For "rocblas", "hipblaslt" and "rocrand"; null for any other interface.
Computation FindComputation(const std::string& interface);

// The rest is for the computations.

void CheckRocblas(const LoadedLibrary& subject);
void CheckHipblaslt(const LoadedLibrary& subject);

// Calls a library, and fails unless it reports success.
class Caller {
 public:
  // A library's statuses that mean something other than its own failure.
  struct Statuses {
    int out_of_memory;
    std::vector<int> no_kernel;
  };

  Caller(const LoadedLibrary& subject, Statuses statuses)
      : subject_(subject), statuses_(std::move(statuses)) {}

  template <typename Function, typename... Arguments>
  void operator()(Function function, Arguments... arguments) const {
    const int status = Try(function, arguments...);
    if (status != 0) Explain(function.name, status);
  }

  // False if the library lacks the function, or says that it has no kernel.
  template <typename Function, typename... Arguments>
  bool IfItCan(Function function, Arguments... arguments) const {
    if (subject_.library.Find(function.name) == nullptr) return false;
    const int status = Try(function, arguments...);
    if (status != 0 && !LacksKernel(status)) Explain(function.name, status);
    return status == 0;
  }

 private:
  template <typename Function, typename... Arguments>
  int Try(Function function, Arguments... arguments) const {
    // Libraries read HIP's last error as their own, so none may be left over.
    subject_.hip.Try(abi::kHipTakeLastError);
    return Call(subject_.library, function, arguments...);
  }

  bool LacksKernel(int status) const;
  [[noreturn]] void Explain(const std::string& function, int status) const;

  const LoadedLibrary& subject_;
  Statuses statuses_;
};

// A product's operands. Alpha and beta are in the CPU's memory.
struct Multiplication {
  const Family& family;
  const Shape& shape;
  const void* alpha;
  const void* beta;
  const void* a;
  const void* b;
  void* c;
  // Null unless the shape is biased.
  const void* bias;
};

// How one library multiplies.
struct Multiplier {
  std::vector<Family> families;
  // Each in every form. A library chooses its kernel by the sizes.
  std::vector<Shape> gating_shapes;
  std::vector<Shape> other_shapes;
  // Overwrites C. False if the library says that it has no kernel for this.
  std::function<bool(const Multiplication&)> multiply;
};

// One check for each family that the library has. It must have one that gates.
void CheckFamilies(const LoadedLibrary& subject, const Multiplier& multiplier);

}  // namespace gfxdepot::kernels

#endif  // GFXDEPOT_KERNELS_LIBRARY_CHECKS_H_
