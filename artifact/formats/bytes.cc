#include "artifact/formats/bytes.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "artifact/limits.h"
#include "base/text.h"

namespace gfxdepot::artifact {
namespace {

constexpr size_t kBlock = size_t{64} << 10;
constexpr size_t kMaxNameSize = 1024;

}  // namespace

absl::StatusOr<size_t> ReadFully(const ReadSome& read, char* out, size_t size) {
  size_t done = 0;
  while (done < size) {
    ASSIGN_OR_RETURN(const size_t got, read(out + done, size - done));
    if (got == 0) break;
    done += got;
  }
  return done;
}

absl::StatusOr<std::string> ReadStart(const ReadSome& input, size_t size) {
  std::string start(size, '\0');
  ASSIGN_OR_RETURN(size, ReadFully(input, start.data(), size));
  start.resize(size);
  return start;
}

absl::Status Bytes::CheckRange(uint64_t offset, uint64_t size) const {
  if (Holds(offset, size)) return absl::OkStatus();
  return absl::DataLossError(absl::StrCat("it is cut short: ", size,
                                          " bytes at offset ", offset,
                                          " do not fit in its ", size_));
}

absl::Status Bytes::Copy(uint64_t offset, char* out, size_t size) {
  RETURN_IF_ERROR(CheckRange(offset, size));
  return size == 0 ? absl::OkStatus() : Fill(offset, out, size);
}

absl::StatusOr<std::string> Bytes::Read(uint64_t offset, uint64_t size) {
  RETURN_IF_ERROR(CheckRange(offset, size));
  if (size > kMaxMetadataSize) {
    return OverLimit("a table", kMaxMetadataSize, "bytes");
  }
  std::string data(size, '\0');
  RETURN_IF_ERROR(Copy(offset, data.data(), size));
  return data;
}

absl::StatusOr<std::string> Bytes::ReadUpTo(uint64_t offset, uint64_t size) {
  return Read(offset, std::min(size, size_ - std::min(offset, size_)));
}

absl::StatusOr<std::string> Bytes::ReadName(uint64_t offset) {
  ASSIGN_OR_RETURN(const std::string text, ReadUpTo(offset, kMaxNameSize));
  const size_t end = text.find('\0');
  if (end == std::string::npos) {
    return absl::DataLossError("a name in it has no end");
  }
  return ValidUtf8(absl::string_view(text).substr(0, end));
}

ReadSome Bytes::Stream(uint64_t offset) {
  return
      [this, offset](char* out, size_t size) mutable -> absl::StatusOr<size_t> {
        size = std::min<uint64_t>(size, size_ - std::min(offset, size_));
        RETURN_IF_ERROR(Copy(offset, out, size));
        offset += size;
        return size;
      };
}

absl::Status MemoryBytes::Fill(uint64_t offset, char* out, size_t size) {
  std::memcpy(out, data_.data() + offset, size);
  return absl::OkStatus();
}

uint64_t FileBytes::SkipHole(uint64_t offset) {
  return file_.SkipHole(offset).value_or(std::max(offset, size()));
}

absl::Status ForwardBytes::Fill(uint64_t offset, char* out, size_t size) {
  if (offset < position_) {
    return absl::DataLossError("its compressed parts overlap");
  }
  std::array<char, kBlock> skipped;
  while (position_ < offset) {
    RETURN_IF_ERROR(
        Take(skipped.data(), std::min<uint64_t>(kBlock, offset - position_)));
  }
  return Take(out, size);
}

absl::Status ForwardBytes::CheckEnd() {
  char extra = 0;
  RETURN_IF_ERROR(Fill(size(), &extra, 0));
  ASSIGN_OR_RETURN(const size_t got, read_(&extra, 1));
  return got == 0 ? absl::OkStatus()
                  : absl::DataLossError("it expands to more than it states");
}

absl::Status ForwardBytes::Take(char* out, size_t size) {
  ASSIGN_OR_RETURN(const size_t got, ReadFully(read_, out, size));
  position_ += got;
  return got == size ? absl::OkStatus()
                     : absl::DataLossError("it expands to less than it states");
}

size_t LeadingZeros(absl::string_view data) {
  static constexpr std::array<char, 256> kZeros{};
  size_t count = 0;
  while (data.size() - count >= kZeros.size() &&
         std::memcmp(data.data() + count, kZeros.data(), kZeros.size()) == 0) {
    count += kZeros.size();
  }
  while (count < data.size() && data[count] == 0) ++count;
  return count;
}

absl::StatusOr<uint64_t> SkipZeros(Bytes& bytes, uint64_t from, uint64_t to) {
  std::array<char, kBlock> block;
  // Padding is mostly short, so the first read is.
  for (size_t step = 4096; from < to; step = kBlock) {
    from = bytes.SkipHole(from);
    if (from >= to) break;
    const size_t size = std::min<uint64_t>(step, to - from);
    RETURN_IF_ERROR(bytes.Copy(from, block.data(), size));
    const size_t zeros = LeadingZeros({block.data(), size});
    from += zeros;
    if (zeros < size) return from;
  }
  return to;
}

}  // namespace gfxdepot::artifact
