// The libraries and commands in a program's folders.

#ifndef GFXDEPOT_AGENT_PROGRAM_INVENTORY_H_
#define GFXDEPOT_AGENT_PROGRAM_INVENTORY_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "agent/program/linker.h"

namespace gfxdepot::agent {

struct Found {
  const v1::HostBinary& facts() const { return binary->layout.binary; }
  // The largest comes first.
  std::pair<uint64_t, Path> rank() const { return {~size, path}; }

  Path path;
  const artifact::InstalledBinary* binary;
  uint64_t size;
};

using Folders = std::map<Path, std::vector<Found>>;

// Whether the file's name says that it is a part of ROCm, or is built for it.
bool IsNamedForRocm(const std::string& file);

// It passes over spare copies, which no loader asks for.
class Inventory {
 public:
  // `binaries` must outlive it.
  explicit Inventory(Binaries& binaries) : binaries_(binaries) {}

  void AddFile(const Path& file);
  void AddFolder(const Path& folder);
  // Also what links, and Python's path files, bring into it.
  void AddTree(const Path& top);

  const Folders& folders() const { return folders_; }
  // Libraries that are named for ROCm, and cannot be read.
  const std::vector<Path>& damaged() const { return damaged_; }

 private:
  void AddOuter(const Path& folder, const Path& top);

  Binaries& binaries_;
  Folders folders_;
  std::vector<Path> damaged_;
  // With links resolved.
  std::set<Path> trees_;
};

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_PROGRAM_INVENTORY_H_
