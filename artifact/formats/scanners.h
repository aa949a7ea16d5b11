// The parsers behind ScanFile, each with a source of its own.

#ifndef GFXDEPOT_ARTIFACT_FORMATS_SCANNERS_H_
#define GFXDEPOT_ARTIFACT_FORMATS_SCANNERS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "artifact/formats/bytes.h"
#include "artifact/formats/names.h"
#include "gpu/target.h"
#include "proto/manifest.pb.h"

namespace gfxdepot::artifact {

// How much of a file a scan reads.
enum class Depth {
  // Enough to know its targets.
  kHeaders,
  // Also counts kernels, and reads Tensile shards and small compressed bundles
  // to their ends to find damage.
  kFull,
};

struct Range {
  uint64_t offset = 0;
  uint64_t size = 0;
};

// With one of these, a scan also finds what lets a cut divide compressed
// bundles and kpack archives.
class Divider {
 public:
  virtual ~Divider() = default;

  // Whether the file's bundle at that index is to have `room`. Only its table
  // has been read.
  virtual bool Divides(int index, const v1::CodeUnit& bundle) = 0;
  // The next bytes of that bundle's entry. Each entry ends with an empty view,
  // unless the file is damaged.
  virtual void Take(int entry, absl::string_view bytes) = 0;
};

// AMD GPU code objects: ELF files for the machine EM_AMDGPU.

bool StartsAsCodeObject(absl::string_view start);

// By its header alone, whether or not the rest is whole.
absl::StatusOr<gpu::Target> ReadFlaggedTarget(Bytes& bytes);

// Reads only forwards. kDataLoss for anything but a whole code object.
absl::StatusOr<v1::CodeEntry> ReadCodeObject(Bytes& bytes, Depth depth);

// Fills in `entry` from the code that a container lists under `label`, such as
// "hipv4-amdgcn-amd-amdhsa--gfx1030". Damage, or code for another target,
// becomes the entry's fault.
absl::Status ReadLabelledCode(absl::string_view label, Bytes& bytes,
                              Depth depth, v1::CodeEntry& entry);

// Clang's offload bundles, plain and compressed.

// Clang gives zstd a window as large as the bundle, up to 128 MiB. To bound the
// memory, larger bundles are read one file at a time, and only as far as need
// be.
inline constexpr uint64_t kLargeBundle = uint64_t{32} << 20;

// As Clang aligns HIP's bundles, and the code objects in them.
inline constexpr uint64_t kCodeAlignment = 4096;

inline uint64_t RoundUp(uint64_t number, uint64_t step) {
  return (number + step - 1) / step * step;
}

bool StartsAsBundle(absl::string_view start);
bool StartsAsCompressedBundle(absl::string_view start);

// Adds a unit for each bundle in that range of `file`, in which only zeros may
// lie between them. kDataLoss for anything else, kOutOfRange past a limit.
absl::Status ReadBundles(Bytes& file, uint64_t offset, uint64_t size,
                         Depth depth, Divider* divider, v1::FileFacts& facts);

// The indexes of the bundle's entries, in the order in which a scan reads them.
std::vector<int> EntriesByOffset(const v1::CodeUnit& bundle);

// The bytes with which a plain bundle of these entries starts.
std::string BundleTable(const v1::CodeUnit& unit);

// Gives the entries offsets that pack them behind that table, and returns the
// bundle's size.
uint64_t PlaceEntries(v1::CodeUnit& unit);

// Of the compressed bundle that `bytes` starts with. For version 1, all of
// them.
absl::StatusOr<uint64_t> SizeOfCompressedBundle(Bytes& bytes);

// What a compressed bundle of version 2 or 3 has before its `packed` bytes of
// zstd. `hash` has 8 bytes.
std::string CompressedBundleHeader(uint32_t version, uint64_t packed,
                                   uint64_t expanded, absl::string_view hash);

// Where the zstd frames of a bundle that a cut has thinned lie in its file.
// Empty for any other unit.
absl::StatusOr<std::vector<Range>> FramesOfThinned(Bytes& file,
                                                   const v1::CodeUnit& unit);

// Libraries and programs for the CPU.

struct HostLayout {
  v1::HostBinary binary;
  // The sections with its offload bundles and its kpack marker; empty if none.
  Range bundles;
  Range kpack_marker;
  // A change to any byte would break its Authenticode signature.
  bool is_signed = false;
  // Where it tells the loader to look: DT_RPATH and DT_RUNPATH.
  std::string rpath = {};
  std::string runpath = {};
};

// Both give nothing for a file that is no 64-bit library or program, and
// kDataLoss for a damaged one.
absl::StatusOr<std::optional<HostLayout>> ReadElf(Bytes& bytes);
absl::StatusOr<std::optional<HostLayout>> ReadPe(Bytes& bytes);

// TheRock's kpack archives, which hold the device code of libraries that keep
// only a marker themselves.

bool StartsAsKpack(absl::string_view start);

// Adds a unit for each bundle that was moved into the archive. An entry that a
// cut has left out has no target. With `divides`, the entries of an archive for
// several processors get their offsets. kDataLoss for a damaged archive,
// kOutOfRange past a limit.
absl::Status ReadKpack(Bytes& bytes, Depth depth, bool divides,
                       v1::FileFacts& facts);

// The name under which archives hold the code of the library with this marker.
absl::StatusOr<std::string> ReadKpackMarker(Bytes& marker);

// Tensile's indexes and shards: MessagePack, bare or as a zlib stream.

// `role` is kIndex or kShard. kDataLoss for any other content, kOutOfRange past
// a limit.
absl::StatusOr<v1::TensileData> ReadTensileData(Bytes& bytes, Role role,
                                                Depth depth);

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_FORMATS_SCANNERS_H_
