// The stretches of a file that a cut may leave out or replace.

#ifndef GFXDEPOT_ARTIFACT_LAYOUT_H_
#define GFXDEPOT_ARTIFACT_LAYOUT_H_

#include <cstdint>
#include <vector>

#include "proto/manifest.pb.h"

namespace gfxdepot::artifact {

uint64_t SizeOfFrames(const v1::CodeEntry& entry);

// Whether its entries may be left out as holes, under an unchanged table.
bool IsDivisibleKpack(const v1::CodeUnit& unit);

// Whether the facts hold what only a scan with a Divider finds.
bool IsDivided(const v1::FileFacts& facts);

// Whether all those stretches lie within the file, and apart, and entries have
// frames just where their bundle has room.
bool IsLaidOut(const v1::FileEntry& file);

// The offsets at which a piece must end so that a cut can leave them out:
// rising, and the last is the file's size.
std::vector<uint64_t> SpanEnds(const v1::FileEntry& file);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_LAYOUT_H_
