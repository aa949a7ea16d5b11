// What is known of the programs that use a GPU, and of what they load:
// data/programs.tsv and data/optional_code.tsv, which explain the fields.

#ifndef GFXDEPOT_GPU_PROGRAMS_H_
#define GFXDEPOT_GPU_PROGRAMS_H_

#include <string>
#include <vector>

#include "gpu/target.h"

namespace gfxdepot::gpu {

struct KnownProgram {
  std::string name;
  std::vector<std::string> commands;
  std::vector<std::string> places;
  std::vector<std::string> tops;
  std::vector<std::string> beside;
  std::string opener;
  std::vector<std::string> plug_ins;
  bool reads_only_plain_override;
  std::vector<std::string> admitted;
  std::vector<std::string> windows_places;
};

// In the table's order.
const std::vector<KnownProgram>& KnownPrograms();

// Whether there is a processor on which a program can do without the library.
bool MayBeOptional(const std::string& library);

// Whether a program that loads the library fails on a GPU, as HIP sees it, for
// which the library has no code.
bool IsNeededOn(const Processor& seen, const std::string& library);

}  // namespace gfxdepot::gpu

#endif  // GFXDEPOT_GPU_PROGRAMS_H_
