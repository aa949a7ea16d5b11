// Which code files the libraries under test really use. Each system's source
// comes between them and HIP in its own way, and reports here.

#ifndef GFXDEPOT_KERNELS_WATCH_H_
#define GFXDEPOT_KERNELS_WATCH_H_

#include <set>
#include <string>

namespace gfxdepot::kernels {

// From now on, tells of each file that a library has HIP load, or on Linux
// opens as a stream, from the thread that does. Tensile closes its files at
// once.
void WatchFiles(void (*opened)(const std::string& path));

// The code files from which libraries have taken a kernel since the last call,
// with links resolved. Tensile takes one when it first launches it.
std::set<std::string> TakeKernelSources();

void NoteOpened(const char* path);

// Each makes the call through HIP's own function, and notes what it did.
int LoadModule(int (*load)(void**, const char*), void** module,
               const char* path);
int LoadModuleData(int (*load)(void**, const void*), void** module,
                   const void* code);
int GetKernel(int (*get)(void**, void*, const char*), void** kernel,
              void* module, const char* name);

}  // namespace gfxdepot::kernels

#endif  // GFXDEPOT_KERNELS_WATCH_H_
