#include "testing/simulation/test_library.h"

#include <array>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "base/status.h"
#include "testing/simulation/library_files.h"

namespace gfxdepot::simulation {
namespace {

absl::StatusOr<std::string> GemmCode(const std::string& processor) {
  const std::map<std::string, absl::string_view> all = {
      {"gfx900", Gfx900()}, {"gfx906", Gfx906()},   {"gfx908", Gfx908()},
      {"gfx90a", Gfx90a()}, {"gfx1010", Gfx1010()}, {"gfx1030", Gfx1030()}};
  if (all.contains(processor)) return std::string(all.at(processor));
  return absl::InvalidArgumentError("the test library has no " + processor);
}

// MessagePack, for fewer than 32 bytes.
std::string Text(const std::string& text) {
  return static_cast<char>(0xa0 + text.size()) + text;
}

std::string KernelWith(Flaw flaw) {
  constexpr std::array kEndings = {"_right", "_wrong", "_crash", "_hang",
                                   "_right"};
  return absl::StrCat("test_gemm", kEndings.at(static_cast<int>(flaw)));
}

// {"solutions": [{"name": KERNEL}], "library": {"type": "Single", ...}}
std::string Index(const TestLibrary& library, Flaw flaw) {
  const std::map<std::string, std::string> facts = {
      {"type", "Single"},
      {"release", absl::StrCat(library.release)},
      {"only", library.flawed_family},
      {"lacks", library.lacking_family},
      {"handed", library.handed_over ? KernelWith(*library.handed_over) : ""}};
  std::string index =
      absl::StrCat("\x82", Text("solutions"), "\x91\x81", Text("name"),
                   Text(KernelWith(flaw)), Text("library"));
  index += static_cast<char>(0x80 + facts.size());
  for (const auto& [key, value] : facts) index += Text(key) + Text(value);
  return index;
}

// Its metadata, which comes first, then names a kernel that it does not have.
std::string Unloadable(std::string code) {
  code.at(code.find("test_gemm_right.kd")) = 'T';
  return code;
}

}  // namespace

absl::Status WriteTestLibrary(const Path& folder, const TestLibrary& library) {
  RETURN_IF_ERROR(
      WriteTestKernels(folder / "lib/rocblas/library", library, GemmCode));
  const std::string binary = absl::StrCat("librocblas.so.0.", library.release);
  RETURN_IF_ERROR(WriteFileDurably(
      folder / "lib" / binary,
      library.hip_major == 6 ? LibraryForHip6() : LibraryForHip5()));
  return MakeLink(binary, folder / "lib/librocblas.so.0");
}

absl::Status WriteTestKernels(
    const Path& folder, const TestLibrary& library,
    absl::FunctionRef<absl::StatusOr<std::string>(const std::string&)> code) {
  RETURN_IF_ERROR(MakeFolders(folder));
  for (const std::string& processor : library.processors) {
    const bool flawed = library.flawed_processor.empty() ||
                        library.flawed_processor == processor;
    ASSIGN_OR_RETURN(const std::string bytes, code(processor));
    RETURN_IF_ERROR(WriteFileDurably(
        folder / ("Kernels.so-000-" + processor + ".hsaco"), bytes));
    RETURN_IF_ERROR(
        WriteFileDurably(folder / ("TensileLibrary_lazy_" + processor + ".dat"),
                         Index(library, flawed ? library.flaw : Flaw::kNone)));
    if (flawed && library.flaw == Flaw::kUnloadable) {
      RETURN_IF_ERROR(WriteFileDurably(
          folder / ("TensileLibrary_Type_4xi8I_" + processor + ".co"),
          Unloadable(bytes)));
    }
  }
  return absl::OkStatus();
}

}  // namespace gfxdepot::simulation
