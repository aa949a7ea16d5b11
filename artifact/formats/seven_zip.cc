// The archive's first 32 bytes say where its header is. That describes the
// blocks, which the format calls folders, each with its chain of coders. The
// header is mostly compressed itself, and a small one describes its one block.

#include "artifact/formats/seven_zip.h"

#include <lzma.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <string>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "artifact/limits.h"

namespace gfxdepot::artifact {
namespace {

constexpr uint64_t kStartSize = 32;
// libarchive takes no more.
constexpr uint64_t kMostCoders = 4;

enum Tag : uint8_t {
  kEnd = 0,
  kHeader = 1,
  kProperties = 2,
  kMainStreams = 4,
  kPackInfo = 6,
  kBlockInfo = 7,
  kSizes = 9,
  kChecksums = 10,
  kBlocks = 11,
  kUnpackedSizes = 12,
  kEncodedHeader = 23,
};

enum Method : uint64_t {
  kCopy = 0,
  kLzma2 = 0x21,
  kLzma = 0x030101,
  kPpmd = 0x030401,
  kBcj = 0x03030103,
  kBcj2 = 0x0303011B,
  kAes = 0x06F10701,
};

struct Coder {
  uint64_t method = 0;
  absl::string_view properties;
};

struct Block {
  std::vector<Coder> coders;
  uint64_t outputs = 0;
  // One for each output.
  std::vector<uint64_t> sizes;
};

struct Streams {
  // Of the first, from the end of the archive's start.
  uint64_t offset = 0;
  std::vector<Block> blocks;
};

// After a failure it gives zeros.
class Cursor {
 public:
  explicit Cursor(absl::string_view bytes) : rest_(bytes) {}

  bool ok() const { return ok_; }
  void Require(bool holds) { ok_ = ok_ && holds; }

  absl::string_view Take(uint64_t size) {
    Require(size <= rest_.size());
    if (!ok_) return {};
    const absl::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  uint8_t Byte() {
    const absl::string_view byte = Take(1);
    return byte.empty() ? 0 : byte[0];
  }

  uint64_t LittleEndian(int size) {
    uint64_t value = 0;
    for (int i = 0; i < size; ++i) value |= uint64_t{Byte()} << 8 * i;
    return value;
  }

  // The leading ones of its first byte count the bytes that follow.
  uint64_t Number() {
    const uint8_t first = Byte();
    const int more = std::countl_one(first);
    const uint64_t low = LittleEndian(more);
    if (more == 8) return low;
    return low | uint64_t{first & (0x7FU >> more)} << 8 * more;
  }

  // A number that is no more than `most`.
  uint64_t Count(uint64_t most) {
    const uint64_t count = Number();
    Require(count <= most);
    return ok_ ? count : 0;
  }

 private:
  absl::string_view rest_;
  bool ok_ = true;
};

absl::Status BadHeader() {
  return absl::DataLossError("its list of files is missing or malformed");
}

void SkipChecksums(uint64_t count, Cursor& in) {
  if (in.Byte() == 0) {
    const absl::string_view present = in.Take((count + 7) / 8);
    count = 0;
    for (const uint8_t bits : present) count += std::popcount(bits);
  }
  in.Take(4 * count);
}

Block ReadBlock(Cursor& in) {
  constexpr uint8_t kIdSize = 0x0F;
  constexpr uint8_t kHasCounts = 0x10;
  constexpr uint8_t kHasProperties = 0x20;
  Block block;
  uint64_t inputs = 0;
  block.coders.resize(in.Count(kMostCoders));
  for (Coder& coder : block.coders) {
    const uint8_t flags = in.Byte();
    for (const uint8_t byte : in.Take(flags & kIdSize)) {
      coder.method = coder.method << 8 | byte;
    }
    inputs += (flags & kHasCounts) != 0 ? in.Count(kMostCoders) : 1;
    block.outputs += (flags & kHasCounts) != 0 ? in.Count(kMostCoders) : 1;
    if ((flags & kHasProperties) != 0) coder.properties = in.Take(in.Number());
  }
  in.Require(block.outputs > 0 && inputs + 1 >= block.outputs);
  if (!in.ok()) return {};
  // Which output feeds which input, and the order of the inputs that are left.
  const uint64_t pairs = block.outputs - 1;
  const uint64_t left = inputs - pairs;
  for (uint64_t i = 2 * pairs + (left > 1 ? left : 0); i > 0; --i) in.Number();
  return block;
}

Streams ReadStreams(Cursor& in) {
  Streams streams;
  uint8_t tag = in.Byte();
  if (tag == kPackInfo) {
    streams.offset = in.Number();
    const uint64_t count = in.Count(kMostCoders * kMaxEntries);
    for (tag = in.Byte(); tag == kSizes || tag == kChecksums; tag = in.Byte()) {
      if (tag == kChecksums) SkipChecksums(count, in);
      for (uint64_t i = 0; tag == kSizes && i < count; ++i) in.Number();
    }
    in.Require(tag == kEnd);
    tag = in.Byte();
  }
  if (tag != kBlockInfo) return streams;
  in.Require(in.Byte() == kBlocks);
  const uint64_t count = in.Count(kMaxEntries);
  in.Require(in.Byte() == 0);  // They are not stored elsewhere.
  while (in.ok() && streams.blocks.size() < count) {
    streams.blocks.push_back(ReadBlock(in));
  }
  in.Require(in.Byte() == kUnpackedSizes);
  for (Block& block : streams.blocks) {
    block.sizes.resize(block.outputs);
    for (uint64_t& size : block.sizes) size = in.Number();
  }
  return streams;
}

uint64_t MemoryOf(const Coder& coder) {
  Cursor properties(coder.properties);
  const uint8_t first = properties.Byte();
  if (coder.method == kLzma2) {
    return uint64_t{2U | (first & 1U)} << (std::min<int>(first, 40) / 2 + 11);
  }
  return coder.method == kLzma || coder.method == kPpmd
             ? properties.LittleEndian(4)
             : 0;
}

absl::Status CheckMemory(const Streams& streams) {
  for (const Block& block : streams.blocks) {
    uint64_t memory = 0;
    for (const Coder& coder : block.coders) memory += MemoryOf(coder);
    // The streams of calls and jumps beside x86 code are unpacked whole.
    if (block.sizes.size() == kMostCoders &&
        block.coders.back().method == kBcj2) {
      memory += std::min(block.sizes[0], kMaxUnpackedSize) +
                std::min(block.sizes[1], kMaxUnpackedSize);
    }
    if (memory > kMaxSevenZipMemory) {
      return OverLimit(absl::StrCat("the memory to decompress it, ",
                                    (memory + (1 << 20) - 1) >> 20, " MiB,"),
                       kMaxSevenZipMemory >> 20, "MiB");
    }
  }
  return absl::OkStatus();
}

// As much of the header as can hold its blocks, which come before the names.
absl::StatusOr<std::string> ExpandHeader(const Streams& streams,
                                         Bytes& archive) {
  if (streams.blocks.empty() || streams.offset > archive.size() - kStartSize) {
    return BadHeader();
  }
  const Block& block = streams.blocks[0];
  if (std::ranges::count(block.coders, kAes, &Coder::method) > 0) {
    return absl::UnimplementedError("its list of files is encrypted");
  }
  const Coder& coder = block.coders[0];
  if (block.coders.size() > 1 ||
      (coder.method != kLzma && coder.method != kLzma2)) {
    return absl::UnimplementedError("its list of files is not in LZMA");
  }
  lzma_filter filters[] = {
      {coder.method == kLzma ? LZMA_FILTER_LZMA1 : LZMA_FILTER_LZMA2, nullptr},
      {LZMA_VLI_UNKNOWN, nullptr}};
  lzma_stream stream{};
  const absl::Cleanup release = [&] {
    lzma_end(&stream);
    std::free(filters[0].options);
  };
  if (lzma_properties_decode(
          filters, nullptr,
          reinterpret_cast<const uint8_t*>(coder.properties.data()),
          coder.properties.size()) != LZMA_OK) {
    return BadHeader();
  }
  std::string header(std::min<uint64_t>(block.sizes[0], kMaxMetadataSize), 0);
  uint32_t& dictionary =
      static_cast<lzma_options_lzma*>(filters[0].options)->dict_size;
  dictionary = std::min<uint32_t>(dictionary, header.size());
  ASSIGN_OR_RETURN(
      const std::string packed,
      archive.ReadUpTo(kStartSize + streams.offset, kMaxMetadataSize));
  if (lzma_raw_decoder(&stream, filters) != LZMA_OK) return BadHeader();
  stream.next_in = reinterpret_cast<const uint8_t*>(packed.data());
  stream.avail_in = packed.size();
  stream.next_out = reinterpret_cast<uint8_t*>(header.data());
  stream.avail_out = header.size();
  // With no end mark it may go on into what follows, and complain of that.
  std::ignore = lzma_code(&stream, LZMA_RUN);
  header.resize(stream.total_out);
  return header;
}

bool IsEveryday(const Block& block) {
  return std::ranges::all_of(block.coders, [](const Coder& coder) {
    return coder.method == kCopy || coder.method == kLzma ||
           coder.method == kLzma2 || coder.method == kBcj;
  });
}

// `in` is just past the tag kHeader.
absl::StatusOr<bool> ExamineHeader(Cursor& in) {
  uint8_t tag = in.Byte();
  const bool has_properties = tag == kProperties;
  if (has_properties) {
    while (in.Byte() != kEnd) in.Take(in.Number());
    tag = in.Byte();
  }
  const Streams streams = tag == kMainStreams ? ReadStreams(in) : Streams();
  if (!in.ok()) return BadHeader();
  RETURN_IF_ERROR(CheckMemory(streams));
  return !has_properties && std::ranges::all_of(streams.blocks, IsEveryday);
}

}  // namespace

absl::StatusOr<bool> ExamineSevenZip(Bytes& archive) {
  ASSIGN_OR_RETURN(const std::string start, archive.Read(0, kStartSize));
  Cursor place(absl::string_view(start).substr(12));
  const uint64_t offset = place.LittleEndian(8);
  const uint64_t size = place.LittleEndian(8);
  if (size == 0) return true;
  if (offset > archive.size() || !archive.Holds(kStartSize + offset, size)) {
    return BadHeader();
  }
  ASSIGN_OR_RETURN(const std::string outer,
                   archive.Read(kStartSize + offset,
                                std::min<uint64_t>(size, kMaxMetadataSize)));
  Cursor in(outer);
  const uint8_t tag = in.Byte();
  if (tag == kHeader) return ExamineHeader(in);
  const Streams streams = ReadStreams(in);
  if (tag != kEncodedHeader || !in.ok()) return BadHeader();
  RETURN_IF_ERROR(CheckMemory(streams));
  ASSIGN_OR_RETURN(const std::string header, ExpandHeader(streams, archive));
  Cursor inner(header);
  return inner.Byte() == kHeader ? ExamineHeader(inner) : BadHeader();
}

}  // namespace gfxdepot::artifact
