#include "artifact/formats/message_pack.h"

#include <algorithm>
#include <array>

// For Windows, protobuf has this macro name a function that only it can see.
#undef bswap_64

#include <msgpack/null_visitor.hpp>
#include <msgpack/parse.hpp>
#include <msgpack/unpack.hpp>

#include "artifact/limits.h"

namespace gfxdepot::artifact {
namespace {

constexpr size_t kFirstRead = 4096;
constexpr size_t kLargestRead = size_t{256} << 10;
constexpr size_t kMaxValueSize = size_t{16} << 20;

struct KeepNoBuffer {
  void operator()(char* /*buffer*/) const {}
};

absl::Status Malformed() {
  return absl::DataLossError("it is not a MessagePack map");
}

// The library calls the methods in lower case.
class Walker : public msgpack::parser<Walker, KeepNoBuffer>,
               public msgpack::null_visitor {
 public:
  Walker(KeepNoBuffer& hook, MessagePackVisitor& visitor)
      : msgpack::parser<Walker, KeepNoBuffer>(hook, 2 * kFirstRead),
        visitor_(visitor) {}

  absl::Status Walk(const ReadSome& input) {
    uint64_t total = 0;
    for (size_t step = kFirstRead;; step = std::min(4 * step, kLargestRead)) {
      reserve_buffer(step);
      ASSIGN_OR_RETURN(const size_t got, input(buffer(), step));
      if (got == 0) return absl::DataLossError("it is cut short");
      buffer_consumed(got);
      if (next()) return is_map_ ? absl::OkStatus() : Malformed();
      if (stopped_) return status_;
      total += got;
      if (total > kMaxMessagePackSize) {
        return OverLimit("its MessagePack", kMaxMessagePackSize, "bytes");
      }
      if (nonparsed_size() > kMaxValueSize) {
        return OverLimit("a MessagePack value", kMaxValueSize, "bytes");
      }
    }
  }

  Walker& visitor() { return *this; }

  // msgpack calls these by name, not through virtual functions.
  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method)
  bool start_array(uint32_t size) {
    return depth_ == 0 ? Stop(Malformed()) : Open(size);
  }
  bool start_map(uint32_t size) {
    is_map_ = true;
    return Open(size);
  }
  bool end_array() { return Close(); }
  bool end_map() { return Close(); }
  bool start_map_key() {
    if (!skipping()) keys_[depth_ - 1].clear();
    in_key_ = true;
    return true;
  }
  bool end_map_key() {
    in_key_ = false;
    return true;
  }
  bool visit_str(const char* text, uint32_t size) {
    if (skipping() || depth_ == 0) return true;
    if (in_key_) {
      keys_[depth_ - 1].assign(text, std::min<size_t>(size, kMaxPathSize));
    } else {
      visitor_.OnString(keys(), {text, size});
    }
    return true;
  }
  bool visit_positive_integer(uint64_t value) {
    if (!skipping() && depth_ > 0 && !in_key_) visitor_.OnNumber(keys(), value);
    return true;
  }
  bool visit_boolean(bool value) {
    return visit_positive_integer(value ? 1 : 0);
  }
  void parse_error(size_t /*parsed*/, size_t /*at*/) { Stop(Malformed()); }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

 private:
  bool skipping() const { return depth_ > skip_above_; }
  MessagePackVisitor::Keys keys() const { return {keys_.data(), depth_}; }

  bool Stop(absl::Status status) {
    stopped_ = true;
    status_ = std::move(status);
    return false;
  }

  bool Open(uint32_t size) {
    if (depth_ == kMaxMessagePackDepth) {
      return Stop(OverLimit("its MessagePack nesting", depth_, "levels"));
    }
    if (!skipping()) {
      using Next = MessagePackVisitor::Next;
      const Next next =
          in_key_ ? Next::kSkip : visitor_.OnContainer(keys(), size);
      if (next == Next::kStop) return Stop(absl::OkStatus());
      if (next == Next::kSkip) skip_above_ = depth_;
      keys_[depth_].clear();
    }
    ++depth_;
    return true;
  }

  bool Close() {
    --depth_;
    if (depth_ == skip_above_) {
      skip_above_ = kMaxMessagePackDepth;
    } else if (!skipping()) {
      visitor_.OnEnd(keys());
    }
    return true;
  }

  MessagePackVisitor& visitor_;
  std::array<std::string, kMaxMessagePackDepth> keys_;
  size_t depth_ = 0;
  size_t skip_above_ = kMaxMessagePackDepth;
  bool in_key_ = false;
  bool is_map_ = false;
  bool stopped_ = false;
  absl::Status status_;
};

}  // namespace

absl::Status WalkMessagePack(const ReadSome& input,
                             MessagePackVisitor& visitor) {
  KeepNoBuffer hook;
  return Walker(hook, visitor).Walk(input);
}

}  // namespace gfxdepot::artifact
