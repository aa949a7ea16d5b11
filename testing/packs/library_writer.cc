#include "testing/packs/library_writer.h"

#include <fstream>
#include <map>
#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/synchronization/mutex.h"
#include "base/status.h"
#include "os/error_posix.h"
#include "os/process.h"
#include "testing/packs/archive_writer.h"
#include "testing/packs/tensile_writer.h"

namespace gfxdepot::fixtures {
namespace {

using Words = std::vector<std::string>;

constexpr char kLaunchInterface[] = R"(
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, __SIZE_TYPE__, void*);
)";

constexpr char kOversizedKernel[] = R"(
__attribute__((global, amdgpu_flat_work_group_size(1, 1024))) void hog(float*) {
#if defined(__gfx1100__) || defined(__gfx1101__) || defined(__gfx1151__)
  asm volatile("" ::: "v160");
#endif
}
)";

// What a library with kernels imports from HIP.
const Words kHipFunctions = {"hipLaunchKernel", "__hipPopCallConfiguration",
                             "__hipRegisterFatBinary", "__hipRegisterFunction",
                             "__hipUnregisterFatBinary"};

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Source files, and commands that turn them into the file "out".
struct Recipe {
  std::map<std::string, std::string> sources = {};
  std::vector<Words> commands = {};
  int compressed_version = 0;
};

absl::StatusOr<std::string> Build(const Recipe& recipe) {
  static auto& mutex = *new absl::Mutex;
  static auto& built = *new std::map<std::string, std::string>;
  std::string key =
      absl::StrCat(recipe.compressed_version,
                   absl::StrJoin(recipe.sources, "", absl::PairFormatter("")));
  for (const Words& command : recipe.commands) {
    key += absl::StrJoin(command, " ");
  }
  const absl::MutexLock lock(&mutex);
  if (built.contains(key)) return built[key];

  ASSIGN_OR_RETURN(const TempFolder work, TempFolder::Create());
  for (const auto& [name, text] : recipe.sources) {
    RETURN_IF_ERROR(Put(work.path() / name, text));
  }
  for (const Words& command : recipe.commands) {
    ASSIGN_OR_RETURN(
        const ProcessResult result,
        RunProcess(
            {.arguments = command,
             .environment = {{"COMPRESSED_BUNDLE_FORMAT_VERSION",
                              recipe.compressed_version == 2 ? "2" : "3"},
                             {"LD_PRELOAD", std::nullopt}},
             .folder = work.path()}));
    if (result.exit_code != 0) {
      return absl::InternalError(
          absl::StrCat(absl::StrJoin(command, " "), ": ", result.errors));
    }
  }
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(work.path() / "out"));
  return built[key] = bytes;
}

std::string KernelSource(int number) {
  return absl::StrCat(
      kLaunchInterface, "extern \"C\" __attribute__((global)) void fill",
      number, "(float* c) { c[__builtin_amdgcn_workitem_id_x()] = 1; }\n");
}

Words HipCompiler(const Words& targets, int object_version, bool compressed) {
  Words command = {"clang++-22", "-x",  "hip", "-nogpuinc",
                   "-nogpulib",  "-O2", "-c",  "-cuid=unit"};
  for (const std::string& target : targets) {
    command.push_back("--offload-arch=" + target);
    if (target.ends_with("generic")) object_version = 6;
  }
  if (compressed) command.emplace_back("--offload-compress");
  return command +
         Words{absl::StrCat("-mcode-object-version=", object_version)};
}

std::string SonameOf(const Library& library) {
  return absl::StrCat("lib", library.name, ".so.",
                      library.version.substr(0, library.version.find('.')));
}

void LinkForLinux(const Library& library, const Words& objects,
                  Recipe& recipe) {
  const Words link = {"clang-22", "-fuse-ld=lld", "-shared", "-fPIC"};
  recipe.commands.push_back(
      link +
      Words{"hip.c", "-o", "hip.so",
            absl::StrCat("-Wl,-soname,libamdhip64.so.", library.hip_major)});
  recipe.commands.push_back(
      link + objects +
      Words{"hip.so", "-Wl,-soname," + SonameOf(library), "-o", "out"});
}

void LinkForWindows(const Library& library, const Words& objects,
                    Recipe& recipe) {
  const Words link = {"lld-link-22", "/dll", "/noentry", "/nodefaultlib",
                      "/timestamp:0"};
  Words runtime = {
      "hip.o", "/implib:hip.lib",
      library.hip_major == 5
          ? "/out:amdhip64.dll"
          : absl::StrCat("/out:amdhip64_", library.hip_major, ".dll")};
  for (const std::string& name : kHipFunctions) {
    runtime.push_back("/export:" + name);
  }
  recipe.commands.push_back(
      {"clang-22", "--target=x86_64-pc-windows-msvc", "-c", "hip.c"});
  recipe.commands.push_back(link + runtime);
  recipe.commands.push_back(
      link + objects +
      Words{"/force:unresolved", "/opt:noref", "hip.lib", "/out:out.dll"});
  recipe.commands.push_back({"mv", "out.dll", "out"});
}

}  // namespace

absl::StatusOr<std::string> BuildBinary(const Library& library) {
  const bool windows = library.os == "windows";
  Recipe recipe{.compressed_version = library.compressed_version};
  for (const std::string& name : kHipFunctions) {
    absl::StrAppend(&recipe.sources["hip.c"], "void ", name, "(void) {}\n");
  }
  Words objects;
  for (int i = 0; i < library.bundles; ++i) {
    const std::string source = absl::StrCat("unit", i, ".cc");
    objects.push_back(absl::StrCat("unit", i, ".o"));
    Words compile = {"clang++-22", "-c"};
    if (library.targets.empty()) {
      recipe.sources[source] = absl::StrCat("int number", i, " = 1;");
    } else {
      recipe.sources[source] =
          KernelSource(i) +
          (library.oversized_kernel && i == 0 ? kOversizedKernel : "");
      compile = HipCompiler(library.targets, library.code_object_version,
                            library.compressed_version != 0) +
                Words{absl::StrCat("-cuid=unit", i)};
    }
    recipe.commands.push_back(
        compile +
        Words{source, windows ? "--target=x86_64-pc-windows-msvc" : "-fPIC"});
  }
  (windows ? LinkForWindows : LinkForLinux)(library, objects, recipe);
  return Build(recipe);
}

absl::StatusOr<std::string> BuildCodeObject(const std::string& target,
                                            bool empty) {
  return Build({{{"unit.cc", empty ? "" : KernelSource(0)}},
                {HipCompiler({target}, 4, false) +
                 Words{"--cuda-device-only", "--no-gpu-bundle-output",
                       "unit.cc", "-o", "out"}}});
}

absl::StatusOr<std::string> BuildBundle(const Words& targets,
                                        int compressed_version) {
  return Build({{{"unit.cc", KernelSource(0)}},
                {HipCompiler(targets, 4, compressed_version != 0) +
                 Words{"--cuda-device-only", "unit.cc", "-o", "out"}},
                compressed_version});
}

absl::Status WriteLibrary(const Path& folder, const Library& library) {
  ASSIGN_OR_RETURN(const std::string binary, BuildBinary(library));
  Path kernels = folder / "library";
  if (library.os == "windows") {
    RETURN_IF_ERROR(Put(folder / (library.name + ".dll"), binary));
  } else {
    const std::string name =
        absl::StrCat("lib", library.name, ".so.", library.version);
    RETURN_IF_ERROR(Put(folder / "lib" / name, binary));
    if (name != SonameOf(library)) {
      const Path link = folder / "lib" / SonameOf(library);
      RETURN_IF_ERROR(RemoveTree(link));
      std::filesystem::create_symlink(name, link);
    }
    kernels = folder / "lib" / library.name / "library";
  }
  if (library.filler_size > 0) {
    RETURN_IF_ERROR(Put(folder / "share/filler",
                        RandomBytes(library.filler_size, library.version)));
  }
  return library.tensile_pack ? WriteLazyPack(kernels, library.targets)
                              : absl::OkStatus();
}

absl::Status WriteLibraryArchive(const Path& file, const Library& library) {
  ASSIGN_OR_RETURN(const TempFolder folder, TempFolder::Create());
  RETURN_IF_ERROR(WriteLibrary(folder.path(), library));
  ASSIGN_OR_RETURN(const auto members, MembersOf(folder.path()));
  return WriteArchive(file, members);
}

std::string RandomBytes(size_t size, const std::string& seed) {
  std::seed_seq sequence(seed.begin(), seed.end());
  std::mt19937_64 generator(sequence);
  std::vector<uint64_t> words(size / 8 + 1);
  for (uint64_t& word : words) word = generator();
  return {reinterpret_cast<const char*>(words.data()), size};
}

absl::Status Put(const Path& file, const std::string& content) {
  std::error_code ignored;
  std::filesystem::create_directories(file.parent_path(), ignored);
  std::ofstream out(file, std::ios::binary);
  out << content << std::flush;
  return out ? absl::OkStatus() : SystemError("cannot write " + file.string());
}

}  // namespace gfxdepot::fixtures
