#ifndef GFXDEPOT_ARTIFACT_FORMATS_DECOMPRESSOR_H_
#define GFXDEPOT_ARTIFACT_FORMATS_DECOMPRESSOR_H_

#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "artifact/formats/bytes.h"

namespace gfxdepot::artifact {

// Expands a stream as it is read, and checks its checksum at the end.
class Decompressor {
 public:
  // kZlib takes gzip too. kXz uses several cores if the stream has blocks.
  enum class Method { kZlib, kZstd, kXz };
  // Whether more compressed streams may follow the first, as in a .gz file.
  enum class Streams { kOne, kMany };
  class Codec;

  Decompressor(Method method, ReadSome input, Streams streams = Streams::kOne);
  ~Decompressor();

  // As ReadSome. kDataLoss for damaged or truncated input, kOutOfRange if it
  // needs more than kMaxDecoderMemory.
  absl::StatusOr<size_t> Read(char* out, size_t size);

  // Read, as a function that must not outlive this object.
  ReadSome Output() {
    return [this](char* out, size_t size) { return Read(out, size); };
  }

  // Reads to the end and drops the output. kOutOfRange past `limit` bytes.
  absl::Status Drain(uint64_t limit);

  // The input that has been used.
  uint64_t consumed() const { return consumed_; }

 private:
  absl::Status Refill();

  const Method method_;
  const ReadSome input_;
  const Streams streams_;
  // Null between streams.
  std::unique_ptr<Codec> codec_;
  std::unique_ptr<char[]> buffer_;
  absl::string_view pending_;
  bool input_ended_ = false;
  uint64_t consumed_ = 0;
};

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_FORMATS_DECOMPRESSOR_H_
