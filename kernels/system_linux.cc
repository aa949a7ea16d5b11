#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <string_view>

#include "kernels/system.h"
#include "kernels/watch.h"

namespace gfxdepot::kernels {
namespace {

std::FILE* Noted(const char* path, std::FILE* file) {
  if (file != nullptr) NoteOpened(path);
  return file;
}

// The definition that this program's own hides.
template <typename Function>
Function* Next(Function& /*own*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

const link_map& LinkMap(void* handle) {
  link_map* map = nullptr;
  dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map));
  return *map;
}

template <typename T>
T ReadAt(std::ifstream& file, size_t offset) {
  T value{};
  file.seekg(offset).read(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

std::string FileOf(void* handle) { return RealName(LinkMap(handle).l_name); }

// Empty if there is none.
std::span<const char> LoadedSection(void* handle, const std::string& name) {
  std::ifstream file(FileOf(handle), std::ios::binary);
  const auto header = ReadAt<Elf64_Ehdr>(file, 0);
  const auto section_at = [&](size_t index) {
    return ReadAt<Elf64_Shdr>(file,
                              header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  const size_t names = section_at(header.e_shstrndx).sh_offset;
  for (size_t index = 0; index < header.e_shnum && file; ++index) {
    const Elf64_Shdr section = section_at(index);
    std::string its_name;
    std::getline(file.seekg(names + section.sh_name), its_name, '\0');
    if (its_name == name && (section.sh_flags & SHF_ALLOC) != 0) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives a number.
      return {reinterpret_cast<const char*>(LinkMap(handle).l_addr +
                                            section.sh_addr),
              section.sh_size};
    }
  }
  return {};
}

// The error number, or 0.
int TryToOpen(const std::string& device) {
  const int descriptor = open(device.c_str(), O_RDWR | O_CLOEXEC);
  if (descriptor < 0) return errno;
  close(descriptor);
  return 0;
}

bool IsDenial(int error) { return error == EACCES || error == EPERM; }

DriverFault Describe(const std::string& device, int error) {
  return {IsDenial(error),
          "cannot open " + device + ": " + std::strerror(error)};
}

}  // namespace

std::optional<SharedLibrary> SharedLibrary::Load(const std::string& name,
                                                 Error& error) {
  if (void* handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_GLOBAL)) {
    return SharedLibrary(handle);
  }
  // The loader's words are all that it gives; no locale is ever set here.
  error.message = dlerror();
  if (error.message.ends_with(std::strerror(EACCES))) {
    error.cause = Error::Cause::kDenied;
  } else if (error.message.starts_with(name + ": cannot open shared object")) {
    error.cause = Error::Cause::kAbsent;
  } else {
    error.cause = Error::Cause::kOther;
  }
  return std::nullopt;
}

void* SharedLibrary::Find(const char* symbol) const {
  return dlsym(handle_, symbol);
}

bool SharedLibrary::Mentions(std::string_view text) const {
  return std::ranges::any_of(std::array{".dynstr", ".rodata"}, [&](auto name) {
    const std::span<const char> section = LoadedSection(handle_, name);
    return std::string_view(section.data(), section.size()).find(text) !=
           std::string_view::npos;
  });
}

std::string SharedLibrary::Path() const { return FileOf(handle_); }

std::span<const char> SharedLibrary::BundleWrappers() const {
  return LoadedSection(handle_, ".hipFatBinSegment");
}

std::optional<CxxLibrary> FindCxxLibrary() {
  void* handle = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_GLOBAL);
  if (handle == nullptr) return std::nullopt;
  const std::span<const char> section = LoadedSection(handle, ".dynstr");
  const std::string_view names(section.data(), section.size());
  // Its symbol versions are numbered without a gap.
  int newest = 0;
  while (names.find("GLIBCXX_3.4." + std::to_string(newest + 1) + '\0') !=
         std::string_view::npos) {
    ++newest;
  }
  return CxxLibrary{"3.4." + std::to_string(newest), FileOf(handle)};
}

std::FILE* TakeStandardOutput() {
  std::FILE* output = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3), "w");
  dup2(STDERR_FILENO, STDOUT_FILENO);
  return output;
}

void PrepareProcess() {
  const rlimit none = {0, 0};
  setrlimit(RLIMIT_CORE, &none);
}

void EndProcess() { std::_Exit(0); }

std::string RealName(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::canonical(path, ignored);
}

std::set<std::string> FilesInUse() {
  std::set<std::string> paths;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    const size_t slash = line.find('/');
    if (slash != std::string::npos) paths.insert(line.substr(slash));
  }
  std::error_code ignored;
  for (const auto& entry :
       std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    paths.insert(std::filesystem::read_symlink(entry, ignored));
  }
  std::erase_if(paths, [&](const std::string& path) {
    return !std::filesystem::is_regular_file(path, ignored);
  });
  return paths;
}

// The loader has done it: the program exports these three, so libraries call
// them in place of HIP's.
void ComeBetweenLibrariesAndHip() {}

// NOLINTBEGIN(readability-identifier-naming): HIP's names.
extern "C" int hipModuleLoad(void** module, const char* path) {
  return LoadModule(Next(hipModuleLoad, "hipModuleLoad"), module, path);
}

extern "C" int hipModuleLoadData(void** module, const void* code) {
  return LoadModuleData(Next(hipModuleLoadData, "hipModuleLoadData"), module,
                        code);
}

extern "C" int hipModuleGetFunction(void** kernel, void* module,
                                    const char* name) {
  return GetKernel(Next(hipModuleGetFunction, "hipModuleGetFunction"), kernel,
                   module, name);
}
// NOLINTEND(readability-identifier-naming)

// So it is with these two of the C library. Which one a stream calls depends on
// the release of libstdc++.
extern "C" std::FILE* fopen64(const char* path, const char* mode) {
  return Noted(path, Next(fopen64, "fopen64")(path, mode));
}

extern "C" std::FILE* fopen(const char* path, const char* mode) {
  return Noted(path, Next(fopen, "fopen")(path, mode));
}

std::optional<DriverFault> FindDriverFault(const std::string& pci_address) {
  // WSL has this device in place of the others.
  if (TryToOpen("/dev/dxg") == 0) return std::nullopt;
  if (const int error = TryToOpen("/dev/kfd")) {
    return Describe("/dev/kfd", error);
  }
  const std::string render = "/dev/dri/by-path/pci-" + pci_address + "-render";
  if (const int error = TryToOpen(render); IsDenial(error)) {
    return Describe(render, error);
  }
  return std::nullopt;
}

}  // namespace gfxdepot::kernels
