// Whether a program works on a machine's GPUs. It does on one if all its GPU
// code suits one effective processor, and all its needs resolve. `doctor`,
// `fix`, `--into` and the download page all ask here. Pure functions.

#ifndef GFXDEPOT_POLICY_PROGRAM_H_
#define GFXDEPOT_POLICY_PROGRAM_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gpu/tables.h"
#include "proto/resolution.pb.h"

namespace gfxdepot::policy {

// A file with GPU code, or a folder of Tensile kernels.
struct CodeFile {
  // What people know it by.
  std::string path;
  // Its name ("rocblas", "ggml-hip") and targets. `kernels_path` is set if they
  // are those of Tensile kernels.
  v1::Library library;
  // The program may never call it. A guise that suits it is preferred, but its
  // lack of code fails nothing.
  bool expendable = false;
};

// A library that the loader would not get.
struct UnmetNeed {
  // As it is asked for, and the file that asks.
  std::string name;
  std::string needer;
  // What is wrong with the file of that name. Empty if there is none.
  std::string fault = {};
};

// What one process loads.
struct BackEnd {
  // "linux" or "windows".
  std::string os;
  // Of the HIP that it gets: "7.2", "7". Empty if it is not known.
  std::string hip_version = {};
  // Nothing if that HIP's file was not seen.
  std::optional<bool> reads_kpack = {};
  // The program drops a GPU that the plain override does not bring to its code.
  bool reads_only_plain_override = false;
  std::vector<CodeFile> code = {};
  std::vector<UnmetNeed> unmet = {};
};

// A file that cannot run on a GPU.
struct Gap {
  std::string path;
  std::string library;
  // "it has no code for gfx1031, only for gfx1030".
  std::string reason;
  // Otherwise the program does without what the file is for.
  bool fatal = true;
};

// On a GPU that HIP takes for `seen`, be that safe or not.
std::vector<Gap> GapsOn(const gpu::Target& seen, const BackEnd& back_end,
                        const gpu::Tables& tables);

struct ProgramVerdict {
  // Whether a GPU is served, and no need is unmet.
  bool works = false;
  // The index of the back end that does best.
  size_t back_end = 0;
  // The GPUs that it serves, once its needs are met.
  int cards = 0;
  int integrated = 0;
  // The next two have one entry for each device of the profile.
  std::vector<v1::DeviceFit> devices;
  // Of a GPU that is served, what it does without. Of another, what keeps it
  // from being; none if it is only hidden for the others' sake.
  std::vector<std::vector<Gap>> gaps;
  // The overrides and visible devices under which all that holds.
  std::map<std::string, std::string> environment;
};

// The best that variables can do. The back ends are alternatives, and there
// must be one. Only the GPUs at the indexes `visible`, if it is given, and
// their likes, are used. kInvalidArgument for a malformed target.
absl::StatusOr<ProgramVerdict> JudgeProgram(
    absl::Span<const BackEnd> back_ends, const v1::Profile& profile,
    const gpu::Tables& tables,
    const std::optional<std::vector<int>>& visible = {});

// Sentences on the GPUs that stay unused, and on what the others do without.
std::vector<std::string> ShortfallsOf(const ProgramVerdict& verdict);

}  // namespace gfxdepot::policy

#endif  // GFXDEPOT_POLICY_PROGRAM_H_
