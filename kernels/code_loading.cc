#include "kernels/code_loading.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <optional>
#include <set>
#include <string_view>

#include "kernels/protocol.h"
#include "kernels/report.h"
#include "kernels/request.h"
#include "kernels/targets.h"

namespace gfxdepot::kernels {
namespace {

// More than the largest code objects take.
constexpr size_t kRoomForCode = 128 << 20;

// What clang emits for each translation unit with device code.
struct BundleWrapper {
  static constexpr uint32_t kEmbedded = 0x48495046;
  static constexpr uint32_t kInKpack = 0x4b504948;

  uint32_t magic;
  uint32_t version;
  const void* bundle;
  const void* unused;
};

// The bundles of the wrappers of one kind.
std::vector<const void*> BundlesOf(const SharedLibrary* binary,
                                   uint32_t magic) {
  std::vector<const void*> bundles;
  if (binary == nullptr) return bundles;
  for (std::span<const char> rest = binary->BundleWrappers();
       rest.size() >= sizeof(BundleWrapper);
       rest = rest.subspan(sizeof(BundleWrapper))) {
    BundleWrapper wrapper{};
    std::memcpy(&wrapper, rest.data(), sizeof wrapper);
    // Code that was linked as one has one bundle for all of its wrappers.
    if (wrapper.magic == magic &&
        std::ranges::count(bundles, wrapper.bundle) == 0) {
      bundles.push_back(wrapper.bundle);
    }
  }
  return bundles;
}

// Whether it is a plain bundle whose one entry is the host's placeholder.
bool HasNoGpuCode(const void* bundle) {
  struct Start {
    std::array<char, 24> magic;
    uint64_t entry_count;
    std::array<uint64_t, 3> first_place;
    std::array<char, 4> first_name;
  } start{};
  std::memcpy(&start, bundle, sizeof start);
  return std::string_view(start.magic.data(), start.magic.size()) ==
             "__CLANG_OFFLOAD_BUNDLE__" &&
         start.entry_count == 1 &&
         std::string_view(start.first_name.data(), start.first_name.size()) ==
             "host";
}

template <typename Function, typename Source>
void Load(const Hip& hip, Function function, Source source) {
  abi::Handle module = nullptr;
  const int error = hip.Try(function, &module, source);
  if (error == 0) {
    hip.Try(abi::kHipUnload, module);
    return;
  }
  // HIP reports a lack of room for code as it does bad code, and its versions
  // differ in the error that they give for that.
  const DeviceArray<char> proof_of_memory(hip, kRoomForCode);
  std::error_code unknown;
  const auto folder = std::filesystem::temp_directory_path(unknown);
  if (std::filesystem::space(folder, unknown).available < kRoomForCode) {
    Fail(Outcome::kNoSpace, "HIP has too little room to unpack code in " +
                                folder.parent_path().string());
  }
  Fail(error == abi::kHipOutOfMemory ? Outcome::kBusy : Outcome::kNoCode,
       hip.Describe(function.name, error));
}

// The files that the device can load, of a list of "TARGET PATH".
std::set<std::string> FilesFor(const std::string& target,
                               const std::vector<std::string>& listed) {
  std::set<std::string> paths;
  for (const std::string& line : listed) {
    const size_t space = line.find(' ');
    if (FeaturesSuit(line.substr(0, space), target)) {
      paths.insert(line.substr(space + 1));
    }
  }
  if (paths.empty() && !listed.empty()) {
    Fail(Outcome::kNoCode, "all are built for another mode than " + target);
  }
  return paths;
}

// Each of these three returns whether there was anything to load.

bool LoadEmbeddedCode(const Hip& hip, const SharedLibrary* binary) {
  std::vector<const void*> bundles =
      BundlesOf(binary, BundleWrapper::kEmbedded);
  std::erase_if(bundles, HasNoGpuCode);
  if (bundles.empty()) return false;
  for (size_t i = 0; i < bundles.size(); ++i) {
    BeginStep(protocol::kBundleStep + (" " + std::to_string(i)));
    Load(hip, abi::kHipLoadData, bundles[i]);
  }
  PassCheck("embedded code", std::to_string(bundles.size()) + " loaded");
  Record({protocol::kLoadedRecord, binary->Path()});
  return true;
}

// HIP itself opens an archive only for a launch.
bool LoadKpackCode(const Hip& hip, const std::string& target,
                   const SharedLibrary* binary) {
  std::optional<KpackEntry> entry = ReadKpackEntry();
  if (!entry && BundlesOf(binary, BundleWrapper::kInKpack).empty()) {
    return false;
  }
  BeginStep(protocol::kKpackStep);
  if (!hip.ReadsKpack()) {
    Fail(Outcome::kNoRuntime,
         "the library keeps its GPU code in them, and this HIP cannot read "
         "them");
  }
  int loaded = 0;
  for (; entry; entry = ReadKpackEntry()) {
    if (!FeaturesSuit(entry->target, target)) continue;
    BeginStep("load kpack entry " + std::to_string(loaded++));
    Load(hip, abi::kHipLoadData, entry->code.data());
  }
  if (loaded == 0) Fail(Outcome::kNoCode, "none has its code for " + target);
  PassCheck(protocol::kKpackStep, std::to_string(loaded) + " entries loaded");
  Record({protocol::kLoadedRecord,
          binary != nullptr ? binary->Path() : protocol::kKpackStep});
  return true;
}

bool LoadCodeFiles(const Hip& hip, const std::string& target,
                   const std::vector<std::string>& listed) {
  if (listed.empty()) return false;
  BeginStep("code files");
  const std::set<std::string> paths = FilesFor(target, listed);
  for (const std::string& path : paths) {
    BeginStep("load " + path.substr(path.rfind('/') + 1));
    Load(hip, abi::kHipLoadFile, path.c_str());
    Record({protocol::kLoadedRecord, path});
  }
  PassCheck("code files", std::to_string(paths.size()) + " loaded");
  return true;
}

}  // namespace

void LoadCode(const Hip& hip, const std::string& target,
              const SharedLibrary* binary,
              const std::vector<std::string>& files) {
  const bool in_kpack = LoadKpackCode(hip, target, binary);
  const bool embedded = LoadEmbeddedCode(hip, binary);
  if (LoadCodeFiles(hip, target, files) || in_kpack || embedded) return;
  BeginStep("code files");
  Fail(Outcome::kNoCode, "none holds code for " + target);
}

}  // namespace gfxdepot::kernels
