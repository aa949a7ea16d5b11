#include "base/compression.h"

#include <zstd.h>

#include <cstdint>
#include <memory>
#include <new>

#include "absl/strings/str_cat.h"
#include "base/status.h"

namespace gfxdepot {

std::string Compress(absl::string_view data, Effort effort) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)>
      context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  const size_t bound = ZSTD_compressBound(data.size());
  const auto frame = std::make_unique_for_overwrite<char[]>(bound);
  const size_t size =
      ZSTD_compressCCtx(context.get(), frame.get(), bound, data.data(),
                        data.size(), static_cast<int>(effort));
  // With room for the worst case, only a lack of memory can fail.
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  return {frame.get(), size};
}

absl::StatusOr<absl::string_view> Decompress(absl::string_view frame,
                                             size_t limit,
                                             std::string& buffer) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)>
      context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  const uint64_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size == ZSTD_CONTENTSIZE_ERROR || size == ZSTD_CONTENTSIZE_UNKNOWN ||
      ZSTD_findFrameCompressedSize(frame.data(), frame.size()) !=
          frame.size()) {
    return absl::DataLossError("not one whole zstd frame that states its size");
  }
  if (size > limit) {
    return absl::OutOfRangeError(
        absl::StrCat("expands to ", size, " bytes, over the limit of ", limit));
  }
  if (buffer.size() < size) buffer.resize(size);
  const size_t got = ZSTD_decompressDCtx(context.get(), buffer.data(), size,
                                         frame.data(), frame.size());
  if (ZSTD_isError(got) != 0) {
    return absl::DataLossError(
        absl::StrCat("damaged zstd frame: ", ZSTD_getErrorName(got)));
  }
  return absl::string_view(buffer.data(), got);
}

absl::StatusOr<absl::string_view> DecompressVerified(absl::string_view frame,
                                                     const Digest& digest,
                                                     size_t limit,
                                                     std::string& buffer) {
  const absl::StatusOr<absl::string_view> content =
      Decompress(frame, limit, buffer);
  if (content.ok() && Digest::Of(*content) == digest) return *content;
  const absl::Status fault =
      content.ok() ? absl::DataLossError("its content has another digest")
                   : content.status();
  return WithReason(Annotate(fault, absl::StrCat(digest.hex(), " is damaged")),
                    "DAMAGED_DATA");
}

}  // namespace gfxdepot
