#include "artifact/ingest/member_content.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "artifact/scratch.h"
#include "base/status.h"

namespace gfxdepot::artifact {
namespace {

constexpr size_t kBlockSize = size_t{256} << 10;

absl::Status WrongSize(const Member& member) {
  return DamagedArchive(
      absl::StrCat(member.name, " does not have its stated size"));
}

absl::Status ReadExactly(const Member& member, char* out, size_t size) {
  ASSIGN_OR_RETURN(const size_t got, ReadFully(member.read, out, size));
  return got == size ? absl::OkStatus() : WrongSize(member);
}

// Reading on to the end is also what makes a reader check its checksum.
absl::Status CheckAtEnd(const Member& member) {
  char extra = 0;
  ASSIGN_OR_RETURN(const size_t got, member.read(&extra, 1));
  return got == 0 ? absl::OkStatus() : WrongSize(member);
}

}  // namespace

absl::Status ReadContent(const Member& member, char* out) {
  RETURN_IF_ERROR(ReadExactly(member, out, member.size));
  return CheckAtEnd(member);
}

absl::Status CopyContent(const Member& member, const File& file) {
  RETURN_IF_ERROR(ScratchError(file.Resize(member.size)));
  std::string block;
  for (uint64_t offset = 0; offset < member.size; offset += block.size()) {
    block.resize(std::min<uint64_t>(kBlockSize, member.size - offset));
    RETURN_IF_ERROR(ReadExactly(member, block.data(), block.size()));
    if (LeadingZeros(block) == block.size()) continue;
    RETURN_IF_ERROR(ScratchError(file.WriteAt(offset, block)));
  }
  return CheckAtEnd(member);
}

}  // namespace gfxdepot::artifact
