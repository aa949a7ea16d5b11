// Loading those of a tree's libraries that no check of a GPU has loaded.

#ifndef GFXDEPOT_AGENT_HOST_LOADING_H_
#define GFXDEPOT_AGENT_HOST_LOADING_H_

#include <vector>

#include "absl/status/status.h"
#include "agent/host/validate.h"

namespace gfxdepot::agent {

// Amends `results`, which are those of the tree's GPU code. A library that must
// load and does not fails on each device that has passed. A plug-in that does
// not load is a note, whether or not it has GPU code.
absl::Status LoadOtherLibraries(const StagedTree& tree,
                                const CheckerOptions& options,
                                std::vector<v1::ValidationResult>& results);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_HOST_LOADING_H_
