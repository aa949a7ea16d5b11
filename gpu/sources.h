// Where to get GPU code that a program lacks: data/sources.tsv, which says
// where each fact came from. It only names things; nothing is downloaded.

#ifndef GFXDEPOT_GPU_SOURCES_H_
#define GFXDEPOT_GPU_SOURCES_H_

#include <string>
#include <vector>

#include "gpu/target.h"

namespace gfxdepot::gpu {

// A file that has no code for a processor.
struct Lack {
  Processor processor;
  // "linux" or "windows".
  std::string os;
  // Of the HIP that the program is built for: "6.4.43482", "7", or empty.
  std::string hip_version;
  // "rocblas", "ggml-hip", "torch_hip": the file, without "lib" and its ending.
  std::string library;
};

// A few sentences, best first: AMD's packages, then community packs. The last
// always says how to build the library, so there is at least one.
std::vector<std::string> WhereToGet(const Lack& lack);

}  // namespace gfxdepot::gpu

#endif  // GFXDEPOT_GPU_SOURCES_H_
