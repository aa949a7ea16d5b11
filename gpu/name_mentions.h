// Finds the names of GPUs in a line of a log, or in what someone has typed.

#ifndef GFXDEPOT_GPU_NAME_MENTIONS_H_
#define GFXDEPOT_GPU_NAME_MENTIONS_H_

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "gpu/sighting.h"
#include "gpu/tables.h"

namespace gfxdepot::gpu {

// Where a line stands. "Phoenix" and "780M" are also a host's name and a
// model's size, so the less a line is about GPUs, the more a name must show.
enum class Setting {
  // A name needs its brand.
  kLog,
  // The line or its heading speaks of a GPU or a CPU.
  kAboutHardware,
  // The text is nothing but names.
  kTyped,
};

struct NameMention {
  // Offsets in the line.
  size_t begin = 0;
  size_t end = 0;
  Sighting sighting;
  ProcessorSet processors;
};

// Finds the names in the lines of one text. Not thread-safe.
class NameFinder {
 public:
  explicit NameFinder(const Tables& tables) : tables_(tables) {}

  // In the order of the line. Names in paths, identifiers and prompts are left
  // out. No sighting has an arch.
  std::vector<NameMention> Find(absl::string_view line, Setting setting);

 private:
  const Tables& tables_;
  // A log says the same things again and again.
  std::map<std::pair<Setting, std::string>, std::vector<NameMention>> known_;
};

// Whether it is the name that drivers give to a GPU that they have no name for:
// "AMD Radeon(TM) Graphics".
bool IsStockName(absl::string_view name);

}  // namespace gfxdepot::gpu

#endif  // GFXDEPOT_GPU_NAME_MENTIONS_H_
