#include "kernels/watch.h"

#include <map>
#include <mutex>
#include <utility>

#include "kernels/system.h"

namespace gfxdepot::kernels {
namespace {

void (*file_opened)(const std::string& path) = nullptr;

// The file that this thread has opened last, with links resolved.
thread_local std::string last_opened;

struct Modules {
  std::mutex mutex;
  std::map<void*, std::string> files;
  std::set<std::string> kernel_sources;
};

Modules& LoadedModules() {
  static auto& modules = *new Modules;
  return modules;
}

void NoteModule(void* module, const std::string& path) {
  Modules& modules = LoadedModules();
  const std::lock_guard lock(modules.mutex);
  modules.files[module] = path;
}

}  // namespace

void WatchFiles(void (*opened)(const std::string& path)) {
  file_opened = opened;
  ComeBetweenLibrariesAndHip();
}

std::set<std::string> TakeKernelSources() {
  Modules& modules = LoadedModules();
  const std::lock_guard lock(modules.mutex);
  return std::exchange(modules.kernel_sources, {});
}

void NoteOpened(const char* path) {
  if (file_opened == nullptr) return;
  last_opened = RealName(path);
  if (!last_opened.empty()) file_opened(last_opened);
}

int LoadModule(int (*load)(void**, const char*), void** module,
               const char* path) {
  const int error = load(module, path);
  if (error != 0) return error;
  NoteOpened(path);
  NoteModule(*module, std::exchange(last_opened, {}));
  return 0;
}

// Some builds of Tensile read the file themselves, just before.
int LoadModuleData(int (*load)(void**, const void*), void** module,
                   const void* code) {
  const std::string path = std::exchange(last_opened, {});
  const int error = load(module, code);
  if (error == 0) NoteModule(*module, path);
  return error;
}

int GetKernel(int (*get)(void**, void*, const char*), void** kernel,
              void* module, const char* name) {
  const int error = get(kernel, module, name);
  Modules& modules = LoadedModules();
  const std::lock_guard lock(modules.mutex);
  if (error == 0 && modules.files.contains(module)) {
    modules.kernel_sources.insert(modules.files.at(module));
  }
  return error;
}

}  // namespace gfxdepot::kernels
