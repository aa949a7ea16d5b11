// Finds the names of products, chips and CPUs in free text.

#ifndef GFXDEPOT_GPU_NAME_INDEX_H_
#define GFXDEPOT_GPU_NAME_INDEX_H_

#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "gpu/target.h"

namespace re2 {
class RE2;
}  // namespace re2

namespace gfxdepot::gpu {

using ProcessorSet = std::set<Processor>;

class NameIndex {
 public:
  // Replaces what the name meant before. With no processors, the name only
  // hides the shorter names within it.
  void Add(absl::string_view name, const ProcessorSet& processors);
  // See data/cpus.tsv.
  void AddCpu(absl::string_view pattern, const ProcessorSet& processors);

  // For each name in `text`, the processors that it may mean. A model that is
  // not known counts for nothing, however close it is to one that is.
  std::vector<ProcessorSet> Mentions(absl::string_view text) const;

 private:
  struct Meaning {
    ProcessorSet processors;
    // A full name. Otherwise it is what several full names have in common.
    bool whole = false;
    // It lacks its series, so "HD" before it would make it another card.
    bool bare = false;
  };

  void AddShortForm(const std::string& phrase, const ProcessorSet& processors,
                    bool bare);
  std::vector<ProcessorSet> TakeCpus(std::string& phrase) const;

  std::map<std::string, Meaning> phrases_;
  std::vector<std::pair<std::shared_ptr<const re2::RE2>, ProcessorSet>> cpus_;
};

}  // namespace gfxdepot::gpu

#endif  // GFXDEPOT_GPU_NAME_INDEX_H_
