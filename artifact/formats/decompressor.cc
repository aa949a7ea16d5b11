#include "artifact/formats/decompressor.h"

#include <lzma.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <bit>
#include <new>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "artifact/limits.h"
#include "os/machine.h"

namespace gfxdepot::artifact {

class Decompressor::Codec {
 public:
  virtual ~Codec() = default;

  // Removes what it used from the front of both. True at the stream's end.
  virtual absl::StatusOr<bool> Step(absl::string_view& in,
                                    absl::Span<char>& out) = 0;
};

namespace {

constexpr size_t kBufferSize = size_t{64} << 10;
// What xz needs beside its dictionary.
constexpr uint64_t kXzOverhead = uint64_t{1} << 20;

absl::Status Damaged(absl::string_view why) {
  return absl::DataLossError(
      absl::StrCat("its compressed data is damaged (", why, ")"));
}

absl::Status NeedsTooMuchMemory() {
  return OverLimit("the memory to decompress it", kMaxDecoderMemory >> 20,
                   "MiB");
}

class Zlib final : public Decompressor::Codec {
 public:
  Zlib() {
    constexpr int kZlibOrGzip = 32;
    if (inflateInit2(&stream_, MAX_WBITS + kZlibOrGzip) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  ~Zlib() override { inflateEnd(&stream_); }

  absl::StatusOr<bool> Step(absl::string_view& in,
                            absl::Span<char>& out) override {
    const size_t room = std::min<size_t>(out.size(), size_t{1} << 30);
    stream_.next_in = reinterpret_cast<const Bytef*>(in.data());
    stream_.avail_in = in.size();
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = room;
    const int result = inflate(&stream_, Z_NO_FLUSH);
    in.remove_prefix(in.size() - stream_.avail_in);
    out.remove_prefix(room - stream_.avail_out);
    if (result == Z_OK || result == Z_BUF_ERROR) return false;
    if (result == Z_STREAM_END) return true;
    return Damaged(stream_.msg != nullptr ? stream_.msg : "zlib");
  }

 private:
  z_stream stream_{};
};

class Zstd final : public Decompressor::Codec {
 public:
  explicit Zstd(ZSTD_DCtx* context) : context_(context) {
    if (context_ == nullptr) throw std::bad_alloc();
    ZSTD_DCtx_reset(context_, ZSTD_reset_session_only);
    ZSTD_DCtx_setParameter(context_, ZSTD_d_windowLogMax,
                           std::countr_zero(kMaxDecoderMemory));
  }

  absl::StatusOr<bool> Step(absl::string_view& in,
                            absl::Span<char>& out) override {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const size_t result = ZSTD_decompressStream(context_, &to, &from);
    in.remove_prefix(from.pos);
    out.remove_prefix(to.pos);
    if (ZSTD_isError(result) == 0) return result == 0;
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) {
      return NoMemoryToDecompress();
    }
    return ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge
               ? NeedsTooMuchMemory()
               : Damaged(ZSTD_getErrorName(result));
  }

 private:
  ZSTD_DCtx* const context_;
};

// libarchive's own xz filter uses one core, and xz is most of an upload's work.
class Xz final : public Decompressor::Codec {
 public:
  explicit Xz(bool is_bare_lzma) {
    lzma_mt options{};
    options.threads = CoreCount();
    options.memlimit_threading = uint64_t{120} << 20;
    options.memlimit_stop = kMaxDecoderMemory + kXzOverhead;
    if ((is_bare_lzma
             ? lzma_alone_decoder(&stream_, options.memlimit_stop)
             : lzma_stream_decoder_mt(&stream_, &options)) != LZMA_OK) {
      throw std::bad_alloc();
    }
  }
  ~Xz() override { lzma_end(&stream_); }

  absl::StatusOr<bool> Step(absl::string_view& in,
                            absl::Span<char>& out) override {
    stream_.next_in = reinterpret_cast<const uint8_t*>(in.data());
    stream_.avail_in = in.size();
    stream_.next_out = reinterpret_cast<uint8_t*>(out.data());
    stream_.avail_out = out.size();
    // Only LZMA_FINISH waits for the threads when there is no more input.
    const lzma_ret result =
        lzma_code(&stream_, in.empty() ? LZMA_FINISH : LZMA_RUN);
    in.remove_prefix(in.size() - stream_.avail_in);
    out.remove_prefix(out.size() - stream_.avail_out);
    if (result == LZMA_OK || result == LZMA_BUF_ERROR) return false;
    if (result == LZMA_STREAM_END) return true;
    if (result == LZMA_MEM_ERROR) return NoMemoryToDecompress();
    return result == LZMA_MEMLIMIT_ERROR ? NeedsTooMuchMemory() : Damaged("xz");
  }

 private:
  lzma_stream stream_{};
};

}  // namespace

absl::Status NoMemoryToDecompress() {
  return WithReason(
      absl::ResourceExhaustedError(
          "this process was refused the memory to decompress the archive; "
          "raise its limit, or extract the archive elsewhere and give the "
          "folder"),
      "OUT_OF_MEMORY");
}

ReadSome Prepend(std::string start, ReadSome rest) {
  return [start = std::move(start), rest = std::move(rest), done = size_t{0}](
             char* out, size_t room) mutable -> absl::StatusOr<size_t> {
    if (done == start.size()) return rest(out, room);
    const size_t given = start.copy(out, room, done);
    done += given;
    return given;
  };
}

std::optional<Decompressor::Method> Decompressor::MethodOf(
    absl::string_view start) {
  if (absl::StartsWith(start, "\x1F\x8B")) return Method::kZlib;
  if (absl::StartsWith(start, "\3757zXZ")) return Method::kXz;
  // pzstd starts with a frame to skip.
  if (absl::StartsWith(start, "\x28\xB5\x2F\xFD") ||
      absl::StartsWith(start, "\x50\x2A\x4D\x18")) {
    return Method::kZstd;
  }
  // It has no mark either, but these are the settings of every writer.
  const bool is_lzma = start.size() > 5 && start[0] == ']' && start[1] == 0 &&
                       LeadingZeros(start.substr(1, 4)) < 4;
  return is_lzma ? std::optional(Method::kLzma) : std::nullopt;
}

Decompressor::Window Decompressor::NewWindow() {
  return {ZSTD_createDCtx(), ZSTD_freeDCtx};
}

Decompressor::Decompressor(Method method, ReadSome input, Streams streams,
                           Window window)
    : method_(method),
      input_(std::move(input)),
      streams_(streams),
      window_(std::move(window)),
      codec_(NewCodec()),
      buffer_(std::make_unique_for_overwrite<char[]>(kBufferSize)) {}

Decompressor::~Decompressor() = default;

std::unique_ptr<Decompressor::Codec> Decompressor::NewCodec() {
  if (method_ == Method::kZlib) return std::make_unique<Zlib>();
  if (method_ != Method::kZstd) {
    return std::make_unique<Xz>(method_ == Method::kLzma);
  }
  if (window_ == nullptr) window_ = NewWindow();
  return std::make_unique<Zstd>(window_.get());
}

absl::Status Decompressor::Refill() {
  if (!pending_.empty() || input_ended_) return absl::OkStatus();
  ASSIGN_OR_RETURN(const size_t got, input_(buffer_.get(), kBufferSize));
  pending_ = {buffer_.get(), got};
  input_ended_ = got == 0;
  return absl::OkStatus();
}

absl::StatusOr<size_t> Decompressor::Read(char* out, size_t size) {
  absl::Span<char> room(out, size);
  while (size > 0 && room.size() == size) {
    if (codec_ == nullptr && streams_ == Streams::kOne) break;
    RETURN_IF_ERROR(Refill());
    if (codec_ == nullptr) {
      if (input_ended_) break;
      // Zeros may pad a stream.
      pending_.remove_prefix(LeadingZeros(pending_));
      if (pending_.empty()) continue;
      codec_ = NewCodec();
    }
    const size_t before = pending_.size();
    ASSIGN_OR_RETURN(const bool ended, codec_->Step(pending_, room));
    consumed_ += before - pending_.size();
    if (ended) {
      codec_.reset();
    } else if (input_ended_ && room.size() == size) {
      return absl::DataLossError(
          "it is truncated: its compressed data ends early");
    }
  }
  return size - room.size();
}

absl::Status Decompressor::Drain(uint64_t limit) {
  const auto dropped = std::make_unique_for_overwrite<char[]>(kBufferSize);
  for (uint64_t total = 0; total <= limit;) {
    ASSIGN_OR_RETURN(const size_t got, Read(dropped.get(), kBufferSize));
    if (got == 0) return absl::OkStatus();
    total += got;
  }
  return OverLimit("the data after its end", limit, "bytes");
}

}  // namespace gfxdepot::artifact
