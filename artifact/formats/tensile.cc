#include <array>
#include <set>
#include <string>

#include "artifact/formats/decompressor.h"
#include "artifact/formats/message_pack.h"
#include "artifact/formats/scanners.h"
#include "artifact/limits.h"
#include "base/text.h"

namespace gfxdepot::artifact {
namespace {

// No MessagePack map starts with this byte.
constexpr char kZlibStart = 0x78;

// The "library" of an index is a tree of maps with a "type" and a "value".
class TensileVisitor final : public MessagePackVisitor {
 public:
  TensileVisitor(Role role, Depth depth) : role_(role), depth_(depth) {}

  Next OnContainer(Keys keys, uint32_t size) override {
    if (too_large()) return Next::kStop;
    nodes_[keys.size()] = {};
    if (keys.size() != 1) return Next::kEnter;
    if (keys[0] == "solutions") {
      is_tensile_ = true;
      has_solutions_ |= size > 0;
      if (role_ == Role::kShard && depth_ == Depth::kHeaders) {
        return Next::kStop;
      }
    } else if (keys[0] == "library") {
      is_tensile_ = true;
      if (role_ == Role::kIndex) return Next::kEnter;
    }
    return Next::kSkip;
  }

  void OnString(Keys keys, absl::string_view value) override {
    Node& node = nodes_[keys.size() - 1];
    if (keys.back() == "value") {
      node.value = std::string(value.substr(0, kMaxFileNameSize));
    } else if (keys.back() == "type" && value == "Placeholder") {
      node.list = &shards_;
    } else if (keys.back() == "type" && value == "Processor") {
      node.list = &processors_;
    }
  }

  void OnEnd(Keys keys) override {
    const Node& node = nodes_[keys.size()];
    if (keys.empty() || node.list == nullptr || node.value.empty()) return;
    node.list->insert(ValidUtf8(node.value));
  }

  absl::StatusOr<v1::TensileData> Result() const {
    if (too_large()) return OverLimit("the index", kMaxShards, "shards");
    if (!is_tensile_) return absl::DataLossError("it is no Tensile library");
    v1::TensileData data;
    data.set_has_solutions(has_solutions_);
    data.mutable_shards()->Add(shards_.begin(), shards_.end());
    data.mutable_processors()->Add(processors_.begin(), processors_.end());
    return data;
  }

 private:
  struct Node {
    std::set<std::string>* list = nullptr;
    std::string value = {};
  };

  bool too_large() const {
    return shards_.size() + processors_.size() > kMaxShards;
  }

  const Role role_;
  const Depth depth_;
  std::array<Node, kMaxMessagePackDepth> nodes_;
  bool is_tensile_ = false;
  bool has_solutions_ = false;
  std::set<std::string> shards_;
  std::set<std::string> processors_;
};

}  // namespace

absl::StatusOr<v1::TensileData> ReadTensileData(Bytes& bytes, Role role,
                                                Depth depth) {
  ASSIGN_OR_RETURN(const char first, bytes.Get<char>(0));
  TensileVisitor reader(role, depth);
  if (first == kZlibStart) {
    Decompressor expander(Decompressor::Method::kZlib, bytes.Stream());
    RETURN_IF_ERROR(WalkMessagePack(expander.Output(), reader));
    if (depth == Depth::kFull) {
      RETURN_IF_ERROR(expander.Drain(kMaxMessagePackSize));
    }
  } else {
    RETURN_IF_ERROR(WalkMessagePack(bytes.Stream(), reader));
  }
  return reader.Result();
}

}  // namespace gfxdepot::artifact
