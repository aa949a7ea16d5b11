#include "testing/simulation/simulated_host.h"

#include <unistd.h>

#include <cstdint>
#include <fstream>
#include <initializer_list>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "gpu/tables.h"
#include "os/error_posix.h"
#include "testing/simulation/driver_file.h"

namespace gfxdepot::simulation {
namespace {

using Properties = std::initializer_list<std::pair<const char*, uint64_t>>;

constexpr uint64_t kMemorySize = uint64_t{16} << 30;
constexpr uint64_t kFirstSimdId = 0x80000000;

// Writes files under one folder, and remembers whether all of them worked.
class TreeWriter {
 public:
  explicit TreeWriter(Path root) : root_(std::move(root)) {}

  void Write(const Path& name, absl::string_view content) {
    std::error_code ignored;
    std::filesystem::create_directories((root_ / name).parent_path(), ignored);
    std::ofstream file(root_ / name, std::ios::binary);
    if (!(file << content).flush()) {
      status_.Update(SystemError("cannot write " + (root_ / name).string()));
    }
  }

  void Write(const Path& name, Properties properties) {
    std::string text;
    for (const auto& [key, value] : properties) {
      absl::StrAppend(&text, key, " ", value, "\n");
    }
    Write(name, text);
  }

  const absl::Status& status() const { return status_; }

 private:
  Path root_;
  absl::Status status_;
};

uint32_t PciDeviceId(const gpu::Processor& processor) {
  for (uint32_t id = 0xffff; id > 0; --id) {
    const gpu::Chip* chip = gpu::Tables::Builtin().FindByPciId(id);
    if (chip != nullptr && chip->processor == processor) return id;
  }
  return 0xffff;
}

void WriteCpu(size_t gpus, TreeWriter& tree) {
  tree.Write("generation_id", "1\n");
  tree.Write("system_properties",
             {{"platform_oem", 0}, {"platform_id", 0}, {"platform_rev", 0}});
  tree.Write("nodes/0/gpu_id", "0\n");
  tree.Write("nodes/0/properties",
             {{"cpu_cores_count", sysconf(_SC_NPROCESSORS_CONF)},
              {"simd_count", 0},
              {"mem_banks_count", 1},
              {"io_links_count", gpus},
              {"max_engine_clk_ccompute", 3000}});
  tree.Write("nodes/0/mem_banks/0/properties",
             {{"heap_type", 0}, {"size_in_bytes", kMemorySize}, {"width", 64}});
}

void WriteGpu(uint64_t node, const gpu::Processor& processor,
              TreeWriter& tree) {
  // Doorbells of the kind that GPUs have had since Vega.
  constexpr uint64_t kCapability = 2 << 12;
  const bool rdna = processor.generation() >= 10;
  const uint64_t simds_per_unit = rdna ? 2 : 4;
  const uint64_t first_simd = kFirstSimdId + node * 4096;
  const Path folder = absl::StrCat("nodes/", node);
  tree.Write(folder / "gpu_id", absl::StrCat(kGpuIdBase + node, "\n"));
  tree.Write(folder / "name", processor.name() + "\n");
  tree.Write(folder / "properties",
             {{"cpu_cores_count", 0},
              {"simd_count", 32 * simds_per_unit},
              {"mem_banks_count", 1},
              {"caches_count", 2},
              {"io_links_count", 1},
              {"simd_id_base", first_simd},
              {"max_waves_per_simd", 16},
              {"lds_size_in_kb", 64},
              {"wave_front_size", rdna ? 32 : 64},
              {"array_count", 4},
              {"simd_arrays_per_engine", 2},
              {"cu_per_simd_array", 8},
              {"simd_per_cu", simds_per_unit},
              {"max_slots_scratch_cu", 32},
              {"gfx_target_version", processor.KfdVersion()},
              {"vendor_id", gpu::kAmdVendorId},
              {"device_id", PciDeviceId(processor)},
              {"location_id", (node + 2) << 8},
              {"domain", 0},
              {"drm_render_minor", 127 + node},
              {"num_cp_queues", 8},
              {"max_engine_clk_fcompute", 2000},
              {"fw_version", 1000},
              {"capability", kCapability},
              {"unique_id", 0x51300 + node},
              {"num_xcc", 1}});
  tree.Write(
      folder / "mem_banks/0/properties",
      {{"heap_type", 1}, {"size_in_bytes", kMemorySize}, {"width", 256}});
  for (const uint64_t level : {1, 2}) {
    tree.Write(folder / absl::StrCat("caches/", level - 1, "/properties"),
               {{"processor_id_low", first_simd},
                {"level", level},
                {"size", 128 * level},
                {"cache_line_size", 128},
                {"type", 9}});
  }
  tree.Write(folder / "io_links/0/properties", {{"type", 2},
                                                {"node_from", node},
                                                {"node_to", 0},
                                                {"weight", 20},
                                                {"flags", 1}});
  tree.Write(absl::StrCat("nodes/0/io_links/", node - 1, "/properties"),
             {{"type", 2},
              {"node_from", 0},
              {"node_to", node},
              {"weight", 20},
              {"flags", 3}});
}

}  // namespace

absl::StatusOr<SimulatedHost> SimulatedHost::Create(
    const std::vector<std::string>& processors) {
  TempFolder folder = SharedTempFolder();
  ASSIGN_OR_RETURN(SimulatedHost host, CreateIn(folder.path(), processors));
  host.temporary_ = std::move(folder);
  return host;
}

absl::StatusOr<SimulatedHost> SimulatedHost::CreateIn(
    const Path& folder, const std::vector<std::string>& processors) {
  SimulatedHost host(std::filesystem::absolute(folder));
  RETURN_IF_ERROR(MakeFolders(folder));
  RETURN_IF_ERROR(WriteFileDurably(folder / "driver.so", DriverFile()));
  RETURN_IF_ERROR(host.ReplaceGpus(processors));
  // The driver runs as the check user.
  ASSIGN_OR_RETURN(const File launches,
                   File::Open(folder / kLaunchFile, OpenMode::kOverwrite));
  RETURN_IF_ERROR(launches.SetMode(0666));
  return host;
}

EnvironmentChanges SimulatedHost::environment() const {
  return {{"LD_PRELOAD", folder_ / "driver.so"},
          {kHostVariable, folder_},
          {"GFXDEPOT_SYSFS_ROOT", sysfs_root()},
          // The driver has neither an image unit nor a copy engine.
          {"HSA_DISABLE_IMAGE", "1"},
          {"HSA_ENABLE_SDMA", "0"},
          // Nor can it give the caller's memory a second address.
          {"GPU_PINNED_MIN_XFER_SIZE", "4096"}};
}

absl::Status SimulatedHost::SetFault(Fault fault,
                                     const std::string& processor) const {
  std::string text = absl::StrCat(static_cast<int>(fault));
  for (int node = 1;; ++node) {
    const absl::StatusOr<std::string> name = ReadFile(
        folder_ / kTopologyFolder / absl::StrCat("nodes/", node, "/name"));
    if (!name.ok()) break;
    if (processor.empty() || *name == processor + "\n") {
      absl::StrAppend(&text, " ", kGpuIdBase + node);
    }
  }
  return WriteFileDurably(folder_ / kFaultFile, text);
}

absl::Status SimulatedHost::ReplaceGpus(
    const std::vector<std::string>& processors) const {
  RETURN_IF_ERROR(RemoveTree(folder_ / kTopologyFolder));
  TreeWriter tree(folder_ / kTopologyFolder);
  WriteCpu(processors.size(), tree);
  uint64_t node = 0;
  for (const std::string& name : processors) {
    ASSIGN_OR_RETURN(const auto processor, gpu::Processor::Parse(name));
    WriteGpu(++node, processor, tree);
  }
  return tree.status();
}

std::vector<std::string> SimulatedHost::LaunchedKernels() const {
  return absl::StrSplit(ReadFile(folder_ / kLaunchFile).value_or(""), '\n',
                        absl::SkipEmpty());
}

TempFolder SharedTempFolder() {
  ShareNewFiles();
  TempFolder folder = TempFolder::Create().value();
  std::filesystem::permissions(folder.path(), std::filesystem::perms{0755});
  return folder;
}

Path CheckerForTests() {
  return std::filesystem::absolute("kernels/gfxdepot-gpucheck");
}

}  // namespace gfxdepot::simulation
