// What the files on this machine's disk hold. Nothing is hashed, so a gigabyte
// takes milliseconds. Links are followed.

#ifndef GFXDEPOT_ARTIFACT_INGEST_INSTALLED_H_
#define GFXDEPOT_ARTIFACT_INGEST_INSTALLED_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "artifact/formats/scanners.h"
#include "os/file.h"
#include "proto/summary.pb.h"

namespace gfxdepot::artifact {

// A library or a program for the CPU.
struct InstalledBinary {
  // It has a place for device code, or keeps that in kpack archives.
  bool may_hold_code() const {
    return layout.bundles.size > 0 || layout.kpack_marker.size > 0;
  }

  // "rocblas", for librocblas.so.4.4 and for rocblas.dll.
  std::string name;
  HostLayout layout;
  // The major version of HIP that it links, or is; 0 if it does not say.
  uint32_t hip_major = 0;
};

// From its headers. kDataLoss for a damaged one, and kNotFound for any other
// kind of file, one for a 32-bit CPU included.
absl::StatusOr<InstalledBinary> ReadInstalledBinary(const Path& file);

struct InstalledCode {
  // Its name, and the targets for which it is complete.
  v1::Library library;
  // False if its bundles are all for the CPU.
  bool for_gpu = false;
  // Some bundles are for a few processors alone, and were left out of account.
  bool specialised = false;
};

// Reads each kpack archive once, for all the libraries that share it.
class InstalledCodeReader {
 public:
  // Only with Depth::kFull are kernels counted.
  explicit InstalledCodeReader(Depth depth) : depth_(depth) {}

  // `archives` are where it looks, if it keeps its code in such. kDataLoss for
  // a damaged file.
  absl::StatusOr<InstalledCode> ReadCode(const Path& binary,
                                         const std::string& name,
                                         const std::vector<Path>& archives);

  // The targets for which a library's Tensile folder is complete.
  absl::StatusOr<v1::Library> ReadKernels(const Path& folder,
                                          const std::string& name) const;

 private:
  const Depth depth_;
  std::map<Path, v1::FileEntry> archives_;
};

}  // namespace gfxdepot::artifact

#endif  // GFXDEPOT_ARTIFACT_INGEST_INSTALLED_H_
