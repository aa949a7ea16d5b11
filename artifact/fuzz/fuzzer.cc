// libFuzzer's entry point, for the parser that GFXDEPOT_FUZZ_PARSER names.

#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "artifact/fuzz/parsers.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const char* const name = std::getenv("GFXDEPOT_FUZZ_PARSER");
  static const gfxdepot::artifact::Parser parser =
      gfxdepot::artifact::Parsers().at(name != nullptr ? name : "");
  parser({reinterpret_cast<const char*>(data), size});
  return 0;
}
