// Walks MessagePack as it streams by, without building it in memory.

#ifndef GFXDEPOT_ARTIFACT_FORMATS_MESSAGE_PACK_H_
#define GFXDEPOT_ARTIFACT_FORMATS_MESSAGE_PACK_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "artifact/formats/bytes.h"

namespace gfxdepot::artifact {

class MessagePackVisitor {
 public:
  // The way to a value: the key in each map around it, and "" for each array.
  using Keys = absl::Span<const std::string>;
  // kSkip still checks the container's syntax; kStop ends the walk.
  enum class Next { kEnter, kSkip, kStop };

  virtual ~MessagePackVisitor() = default;

  // At the start of an array or a map with `size` items.
  virtual Next OnContainer(Keys /*keys*/, uint32_t /*size*/) {
    return Next::kEnter;
  }
  // At the end of one that was entered.
  virtual void OnEnd(Keys /*keys*/) {}
  virtual void OnString(Keys /*keys*/, absl::string_view /*value*/) {}
  // For booleans too.
  virtual void OnNumber(Keys /*keys*/, uint64_t /*value*/) {}
};

// Walks the map that `input` starts with. kDataLoss if there is no whole one,
// kOutOfRange past kMaxMessagePackDepth or kMaxMessagePackSize.
absl::Status WalkMessagePack(const ReadSome& input,
                             MessagePackVisitor& visitor);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_FORMATS_MESSAGE_PACK_H_
