#include <windows.h>

#include <optional>
#include <tuple>

#include "os/calls_windows.h"
#include "os/identity.h"
#include "os/lookup.h"

namespace gfxdepot {
namespace {

std::optional<std::tuple<DWORD, DWORD, DWORD>> IdOf(const Path& path) {
  const Handle file = OpenShared(path, FILE_READ_ATTRIBUTES);
  BY_HANDLE_FILE_INFORMATION info{};
  // Some network disks number no file.
  if (file == nullptr || !GetFileInformationByHandle(file.get(), &info) ||
      (info.nFileIndexHigh == 0 && info.nFileIndexLow == 0)) {
    return std::nullopt;
  }
  return std::tuple(info.dwVolumeSerialNumber, info.nFileIndexHigh,
                    info.nFileIndexLow);
}

}  // namespace

bool IsSameFile(const Path& one, const Path& other) {
  if (const auto id = IdOf(one)) return id == IdOf(other);
  const absl::StatusOr<Path> real = RealPath(one);
  return real.ok() && real == RealPath(other);
}

}  // namespace gfxdepot
