// The project's own parsers, as the fuzzers and their regression test call
// them.

#ifndef GFXDEPOT_ARTIFACT_FUZZ_PARSERS_H_
#define GFXDEPOT_ARTIFACT_FUZZ_PARSERS_H_

#include <map>
#include <string>

#include "absl/strings/string_view.h"

namespace gfxdepot::artifact {

// Returns whether the input was accepted. Aborts if a promise about the result
// is broken.
using Parser = bool (*)(absl::string_view input);

// By name: elf, pe, bundle, kpack, tensile, manifest and report.
const std::map<std::string, Parser>& Parsers();

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_FUZZ_PARSERS_H_
