#include "testing/simulation/test_library.h"

#include <array>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "base/status.h"
#include "testing/simulation/library_files.h"

namespace gfxdepot::simulation {
namespace {

absl::StatusOr<absl::string_view> GemmCode(const std::string& processor) {
  const std::map<std::string, absl::string_view> all = {
      {"gfx900", Gfx900()}, {"gfx906", Gfx906()},   {"gfx908", Gfx908()},
      {"gfx90a", Gfx90a()}, {"gfx1010", Gfx1010()}, {"gfx1030", Gfx1030()}};
  if (all.contains(processor)) return all.at(processor);
  return absl::InvalidArgumentError("the test library has no " + processor);
}

// MessagePack, for fewer than 32 bytes.
std::string Text(const std::string& text) {
  return static_cast<char>(0xa0 + text.size()) + text;
}

// {"solutions": [{"name": KERNEL}], "library": {"type": ..., "release": N}}
std::string Index(Flaw flaw, int release) {
  constexpr std::array kKernels = {"test_gemm", "test_gemm_wrong",
                                   "test_gemm_crash", "test_gemm_hang"};
  return absl::StrCat("\x82", Text("solutions"), "\x91\x81", Text("name"),
                      Text(kKernels[static_cast<int>(flaw)]), Text("library"),
                      "\x82", Text("type"), Text("Single"), Text("release"),
                      Text(absl::StrCat(release)));
}

}  // namespace

absl::Status WriteTestLibrary(const Path& folder, const TestLibrary& library) {
  const Path kernels = folder / "lib/rocblas/library";
  RETURN_IF_ERROR(MakeFolders(kernels));
  const std::string binary = absl::StrCat("librocblas.so.0.", library.release);
  RETURN_IF_ERROR(WriteFileDurably(
      folder / "lib" / binary,
      library.hip_major == 6 ? LibraryForHip6() : LibraryForHip5()));
  RETURN_IF_ERROR(MakeLink(binary, folder / "lib/librocblas.so.0"));

  for (const std::string& processor : library.processors) {
    const bool flawed = library.flawed_processor.empty() ||
                        library.flawed_processor == processor;
    ASSIGN_OR_RETURN(const absl::string_view code, GemmCode(processor));
    RETURN_IF_ERROR(WriteFileDurably(
        kernels / ("Kernels.so-000-" + processor + ".hsaco"), code));
    RETURN_IF_ERROR(WriteFileDurably(
        kernels / ("TensileLibrary_lazy_" + processor + ".dat"),
        Index(flawed ? library.flaw : Flaw::kNone, library.release)));
  }
  return absl::OkStatus();
}

}  // namespace gfxdepot::simulation
