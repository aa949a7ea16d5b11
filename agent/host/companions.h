// A staged library links HIP and others of HIP's release, such as libroctx64.
// Programs reach those by their run paths, which do not serve our libraries. So
// what the loader would not find must be added to its search.

#ifndef GFXDEPOT_AGENT_HOST_COMPANIONS_H_
#define GFXDEPOT_AGENT_HOST_COMPANIONS_H_

#include <vector>

#include "agent/host/loader.h"
#include "base/path.h"
#include "os/this_process.h"
#include "proto/summary.pb.h"

namespace gfxdepot::agent {

struct Companions {
  // To be searched whole, which lets their libraries find their own files.
  std::vector<Path> folders;
  // To be linked from a folder of ours, since their own would shadow the
  // system's C or C++ library, the chosen HIP, or one of the caller's.
  LibraryFiles links;
};

// Adds what an artifact needs and the loader lacks under `variables`. `known`
// is as for FoldersWithHip, and `callers` are the folders that will come after
// ours. A need that nothing meets is left to validation.
void AddCompanions(const v1::RuntimeNeeds& needs, const Variables& variables,
                   const std::vector<Path>& known,
                   const std::vector<Path>& callers, Companions& companions);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_HOST_COMPANIONS_H_
