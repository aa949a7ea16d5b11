#ifndef GFXDEPOT_ARTIFACT_FORMATS_DECOMPRESSOR_H_
#define GFXDEPOT_ARTIFACT_FORMATS_DECOMPRESSOR_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "artifact/formats/bytes.h"

struct ZSTD_DCtx_s;

namespace gfxdepot::artifact {

// For a decoder that is within its limit, but was refused its memory.
absl::Status NoMemoryToDecompress();

// A stream whose start was read to learn its method, whole again.
ReadSome Prepend(std::string start, ReadSome rest);

// Expands a stream as it is read, and checks its checksum at the end.
class Decompressor {
 public:
  // kZlib takes gzip too. kXz uses several cores if the stream has blocks.
  enum class Method { kZlib, kZstd, kXz, kLzma };
  // Whether more compressed streams may follow the first, as in a .gz file.
  enum class Streams { kOne, kMany };
  class Codec;
  // zstd's memory, which decompressors may use one after another, so that
  // the system need not clear a large window for each.
  using Window = std::shared_ptr<ZSTD_DCtx_s>;

  static Window NewWindow();

  // Of a file that starts so. Bare zlib has no mark, and is not known.
  static std::optional<Method> MethodOf(absl::string_view start);

  Decompressor(Method method, ReadSome input, Streams streams = Streams::kOne,
               Window window = nullptr);
  ~Decompressor();

  // As ReadSome. kDataLoss for damaged or truncated input, kOutOfRange if it
  // needs more than kMaxDecoderMemory, kResourceExhausted if that is not there.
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
  std::unique_ptr<Codec> NewCodec();
  absl::Status Refill();

  const Method method_;
  const ReadSome input_;
  const Streams streams_;
  Window window_;
  // Null between streams.
  std::unique_ptr<Codec> codec_;
  std::unique_ptr<char[]> buffer_;
  absl::string_view pending_;
  bool input_ended_ = false;
  uint64_t consumed_ = 0;
};

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_FORMATS_DECOMPRESSOR_H_
