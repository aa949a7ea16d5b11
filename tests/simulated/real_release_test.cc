// A whole release of Debian's ROCm as a module, and its rocBLAS as a layer.

#include <cstring>
#include <string>
#include <vector>

#include "base/digest.h"
#include "proto/transfer.pb.h"
#include "proto/validation.pb.h"
#include "testing/packs/library_writer.h"
#include "tests/harness/module_systems.h"
#include "tests/harness/test_server.h"
#include "tests/simulated/real_system.h"

namespace gfxdepot::tests {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;

constexpr char kProject[] = R"cmake(
cmake_minimum_required(VERSION 3.21)
project(app CXX)
find_package(hipblas REQUIRED)
message(STATUS "hipBLAS is in ${hipblas_DIR}")
add_executable(app app.cc)
target_link_libraries(app roc::hipblas hip::host -Wl,--allow-shlib-undefined)
)cmake";

constexpr char kHipblasProgram[] = R"source(
#include <hip/hip_runtime_api.h>
#include <hipblas/hipblas.h>
int main() {
  hipblasHandle_t blas;
  float *x, two = 2;
  return hipblasCreate(&blas) || hipMalloc((void**)&x, 4096) ||
         hipblasSaxpy(blas, 512, &two, x, 1, x + 512, 1) || hipDeviceSynchronize();
}
)source";

// rocBLAS catches what its first allocation throws, by tables that lie beyond
// its bundles.
constexpr char kThrowingProgram[] = R"source(
#include <hip/hip_runtime_api.h>
#include <rocblas/rocblas.h>
#include <cstdio>
#include <cstdlib>
#include <new>
thread_local bool refuse = false;
void* operator new(size_t size) {
  if (!refuse) return malloc(size);
  refuse = false;
  throw std::bad_alloc();
}
int main() {
  rocblas_handle blas, second;
  float *x, two = 2;
  if (rocblas_create_handle(&blas) || hipMalloc((void**)&x, 4096) ||
      rocblas_saxpy(blas, 512, &two, x, 1, x + 512, 1) || hipDeviceSynchronize()) return 1;
  refuse = true;
  puts(rocblas_status_to_string(rocblas_create_handle(&second)));
}
)source";

// The digest of the processor's code in each plain bundle, read without
// gfxdepot's parsers.
std::vector<std::string> CodeObjects(const Path& library,
                                     const std::string& processor) {
  const std::string bytes = ReadFile(library, size_t{2} << 30).value();
  const std::string magic = "__CLANG_OFFLOAD_BUNDLE__";
  std::vector<std::string> digests;
  for (size_t start = bytes.find(magic); start != std::string::npos;
       start = bytes.find(magic, start + 1)) {
    size_t at = start + magic.size();
    const auto number = [&] {
      uint64_t value = 0;
      std::memcpy(&value, &bytes.at(at), sizeof value);
      at += sizeof value;
      return value;
    };
    for (uint64_t left = number(); left > 0; --left) {
      const uint64_t offset = number();
      const uint64_t size = number();
      const uint64_t name_size = number();
      if (bytes.substr(at, name_size).ends_with(processor)) {
        digests.push_back(Digest::Of(bytes.substr(start + offset, size)).hex());
      }
      at += name_size;
    }
  }
  return digests;
}

class RealReleaseTest : public RealSystemTest {
 protected:
  // `run` starts a program under the newer system's loader.
  ProcessResult Shell(const std::string& script,
                      EnvironmentChanges environment = {}) const {
    environment["SYSTEM"] = system_;
    environment["LIBRARIES"] = Libraries();
    ProcessOptions shell = Gfxdepot({}, environment);
    shell.arguments = {
        "sh", "-ec",
        R"(run() { "$LIBRARIES"/ld-linux-x86-64.so.2 --library-path "$LD_LIBRARY_PATH:$LIBRARIES" "$@"; })"
        "\n" +
            script};
    shell.folder = folder_.path();
    return RunProcess(shell, absl::Minutes(15)).value();
  }

  Path At(const std::string& name) const { return folder_.path() / name; }
};

TEST_F(RealReleaseTest, ACmakeProjectUsesHipblasAfterModuleLoad) {
  Use("GFXDEPOT_DEBIAN_EXPERIMENTAL");
  const TestServer server = TestServer::Start().value();
  Arguments upload = {"upload",
                      "--name",
                      "rocm",
                      "--version",
                      "7.2.4",
                      system_ / "rocblas.deb",
                      system_ / "hipblaslt.deb"};
  for (const Path& package :
       PathsLike(std::getenv("GFXDEPOT_DEBIAN_RELEASE"), "*.deb")) {
    upload.push_back(package);
  }
  ASSERT_THAT(
      RunProcess(Gfxdepot(upload, server.environment()), absl::Minutes(30))
          .value(),
      ExitsWith(0, "its own HIP"));
  const Path prefix = At("rocm");
  ASSERT_THAT(server.Run({"fetch", "--device", "gfx1100", "--device", "gfx1031",
                          "--output", prefix, "--modulefile",
                          At("modules/rocm/7.2.4")}),
              ExitsWith(0));
  ASSERT_OK(fixtures::Put(At("app/CMakeLists.txt"), kProject));
  ASSERT_OK(fixtures::Put(At("app/app.cc"), kHipblasProgram));

  for (const ModuleSystem modules :
       {ModuleSystem::kLmod, ModuleSystem::kEnvironmentModules}) {
    for (const char* processor : {"gfx1100", "gfx1031"}) {
      const auto host = simulation::SimulatedHost::Create({processor}).value();
      EXPECT_THAT(Shell(DefineModule(modules) + R"(
                      module use "$PWD/modules"; module load rocm/7.2.4
                      rm -rf build; cmake -S app -B build; cmake --build build; run build/app)",
                        host.environment()),
                  ExitsWith(0, "hipBLAS is in " + prefix.string()));
      EXPECT_THAT(host.LaunchedKernels(), Contains(HasSubstr("saxpy")))
          << processor;
    }
  }

  // Nothing executes rocBLAS's kernels here. rocSOLVER's need only load.
  const auto host = simulation::SimulatedHost::Create({"gfx1031"}).value();
  const auto report =
      OutputOf<v1::ValidationReport>(Run(host, {"validate", prefix}));
  ASSERT_EQ(report.results_size(), 2);
  EXPECT_THAT(report.results(0).evidence(), StartsWith("sgemm NN"));
  EXPECT_THAT(report.results(1).evidence(),
              HasSubstr("more of the tree's libraries loaded"));
  EXPECT_THAT(report.results(1).loaded_files(),
              Contains(StartsWith(
                  (prefix / "usr/lib/x86_64-linux-gnu/libamdhip64").string())));
}

TEST_F(RealReleaseTest, CompactRocblasLoadsLaunchesAndUnwinds) {
  Use("GFXDEPOT_DEBIAN_UNSTABLE");
  for (const char* name : {"a.tar", "b.tar"}) {
    const ProcessResult fetched =
        RunProcess(
            Gfxdepot({"fetch", "--from", system_ / "rocblas.deb", "--device",
                      "gfx1030", "--output", At(name), "--json"}),
            absl::Minutes(15))
            .value();
    ASSERT_THAT(fetched, ExitsWith(0));
    EXPECT_THAT(OutputOf<v1::FetchReport>(fetched).notes(), IsEmpty());
    EXPECT_LE(ExamineTarget(At(name))->size, 330'000'000);
  }
  ASSERT_THAT(Shell(R"(
      cmp a.tar b.tar
      umoci init --layout image; umoci new --image image:1; umoci raw add-layer --image image:1 a.tar
      umoci unpack --rootless --image image:1 bundle; chmod 755 bundle
      dpkg-deb --fsys-tarfile "$SYSTEM"/rocblas.deb | tar -x --wildcards '*/librocblas.so*')"),
              ExitsWith(0));
  const Path layer = At("bundle/rootfs");
  const std::string library = "usr/lib/x86_64-linux-gnu/librocblas.so.4";
  const std::vector<std::string> code = CodeObjects(layer / library, "gfx1030");
  EXPECT_GT(code.size(), 50);
  EXPECT_EQ(code, CodeObjects(At(library), "gfx1030"));

  const auto host = simulation::SimulatedHost::Create({"gfx1030"}).value();
  ASSERT_OK(fixtures::Put(At("app.cc"), kThrowingProgram));
  EXPECT_THAT(Shell(R"(
      export LD_LIBRARY_PATH=$PWD/bundle/rootfs/usr/lib/x86_64-linux-gnu
      clang++-22 -fuse-ld=lld -D__HIP_PLATFORM_AMD__ -I"$SYSTEM"/usr/include app.cc -o app \
        "$LD_LIBRARY_PATH"/librocblas.so.4 "$LIBRARIES"/libamdhip64.so.6 -Wl,--allow-shlib-undefined
      run ./app)",
                    host.environment()),
              ExitsWith(0, "rocblas_status_memory_error"));
  EXPECT_THAT(host.LaunchedKernels(), Contains(HasSubstr("saxpy")));

  // Validation loads every bundle before it launches a Tensile kernel, which
  // nothing executes.
  const auto report =
      OutputOf<v1::ValidationReport>(Run(host, {"validate", layer}));
  ASSERT_EQ(report.results_size(), 1);
  EXPECT_THAT(report.results(0).evidence(), StartsWith("sgemm NN"));
  EXPECT_THAT(host.LaunchedKernels(), Contains(HasSubstr("Cijk_")));
}

}  // namespace
}  // namespace gfxdepot::tests
