// A staged tree, at a path that its libraries can open.

#ifndef GFXDEPOT_AGENT_HOST_SHALLOW_TREE_H_
#define GFXDEPOT_AGENT_HOST_SHALLOW_TREE_H_

#include <optional>

#include "agent/host/validate.h"
#include "os/file.h"

namespace gfxdepot::agent {

class ShallowTree {
 public:
  // Copies it to a temporary folder, for as long as this lives, if it is too
  // deep (platform.h). A program's own files, and what cannot be copied, stay.
  explicit ShallowTree(StagedTree tree);

  const StagedTree& tree() const { return tree_; }

 private:
  StagedTree tree_;
  std::optional<TempFolder> copy_;
};

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_HOST_SHALLOW_TREE_H_
