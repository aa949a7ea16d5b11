// What the parsers read from. Every read is checked against the size, so a
// parser may use an offset from the input as it comes.

#ifndef GFXDEPOT_ARTIFACT_FORMATS_BYTES_H_
#define GFXDEPOT_ARTIFACT_FORMATS_BYTES_H_

#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/status.h"
#include "os/file.h"

namespace gfxdepot::artifact {

static_assert(std::endian::native == std::endian::little,
              "headers are read straight into structs");

// Gives the next bytes of a stream, at most `size` of them, and 0 at its end.
using ReadSome = std::function<absl::StatusOr<size_t>(char* out, size_t size)>;

// Reads until `out` is full or the stream ends. Returns the bytes read.
absl::StatusOr<size_t> ReadFully(const ReadSome& read, char* out, size_t size);

// The next `size` bytes, or as many as there are.
absl::StatusOr<std::string> ReadStart(const ReadSome& input, size_t size);

class Bytes {
 public:
  explicit Bytes(uint64_t size) : size_(size) {}
  virtual ~Bytes() = default;

  uint64_t size() const { return size_; }
  bool Holds(uint64_t offset, uint64_t size) const {
    return offset <= size_ && size <= size_ - offset;
  }

  // These give kDataLoss for a range that runs past the end.
  absl::Status CheckRange(uint64_t offset, uint64_t size) const;
  absl::Status Copy(uint64_t offset, char* out, size_t size);
  // Also kOutOfRange past kMaxMetadataSize.
  absl::StatusOr<std::string> Read(uint64_t offset, uint64_t size);
  // As many of `size` bytes as there are.
  absl::StatusOr<std::string> ReadUpTo(uint64_t offset, uint64_t size);
  // A name that ends with a NUL, as valid UTF-8.
  absl::StatusOr<std::string> ReadName(uint64_t offset);

  template <typename T>
  absl::StatusOr<T> Get(uint64_t offset) {
    T value;
    RETURN_IF_ERROR(Copy(offset, reinterpret_cast<char*>(&value), sizeof(T)));
    return value;
  }

  // `count` is small: a 16-bit field's, or a limit.
  template <typename T>
  absl::StatusOr<std::vector<T>> GetArray(uint64_t offset, size_t count) {
    std::vector<T> values(count);
    if (count == 0) return values;
    RETURN_IF_ERROR(Copy(offset, reinterpret_cast<char*>(values.data()),
                         count * sizeof(T)));
    return values;
  }

  // From `offset` to the end. It must not outlive this object.
  ReadSome Stream(uint64_t offset = 0);

  // An offset up to which the bytes from `offset` on are known to be zeros.
  virtual uint64_t SkipHole(uint64_t offset) { return offset; }

 private:
  virtual absl::Status Fill(uint64_t offset, char* out, size_t size) = 0;

  const uint64_t size_;
};

class MemoryBytes final : public Bytes {
 public:
  explicit MemoryBytes(absl::string_view data)
      : Bytes(data.size()), data_(data) {}

 private:
  absl::Status Fill(uint64_t offset, char* out, size_t size) override;

  const absl::string_view data_;
};

class FileBytes final : public Bytes {
 public:
  FileBytes(const File& file, uint64_t size) : Bytes(size), file_(file) {}

  uint64_t SkipHole(uint64_t offset) override;

 private:
  absl::Status Fill(uint64_t offset, char* out, size_t size) override {
    return file_.ReadAt(offset, out, size);
  }

  const File& file_;
};

// A range of `whole`, which must hold it.
class Slice final : public Bytes {
 public:
  Slice(Bytes& whole, uint64_t offset, uint64_t size)
      : Bytes(size), whole_(whole), offset_(offset) {}

 private:
  absl::Status Fill(uint64_t offset, char* out, size_t size) override {
    return whole_.Copy(offset_ + offset, out, size);
  }

  Bytes& whole_;
  const uint64_t offset_;
};

// A stream of known size. Going back to an earlier offset is kDataLoss.
class ForwardBytes final : public Bytes {
 public:
  ForwardBytes(ReadSome read, uint64_t size)
      : Bytes(size), read_(std::move(read)) {}

  // Reads the rest. kDataLoss unless the stream ends at size().
  absl::Status CheckEnd();

 private:
  absl::Status Fill(uint64_t offset, char* out, size_t size) override;
  absl::Status Take(char* out, size_t size);

  const ReadSome read_;
  uint64_t position_ = 0;
};

// The number of zeros that `data` starts with.
size_t LeadingZeros(absl::string_view data);

// The offset of the first byte in [from, to) that is not zero, or else `to`.
absl::StatusOr<uint64_t> SkipZeros(Bytes& bytes, uint64_t from, uint64_t to);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_FORMATS_BYTES_H_
