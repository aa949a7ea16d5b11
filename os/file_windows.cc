#include <windows.h>
#include <winioctl.h>

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "base/digest.h"
#include "base/status.h"
#include "os/calls_windows.h"
#include "os/file.h"
#include "os/rights_windows.h"

namespace gfxdepot {
namespace {

constexpr size_t kMostAtOnce = size_t{16} << 20;
// A lock keeps others from reading its bytes, so it lies past any content.
constexpr uint64_t kLockOffset = uint64_t{1} << 62;

HANDLE HandleOf(const File& file) { return LongToHandle(file.descriptor()); }

OVERLAPPED At(uint64_t offset) {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = offset >> 32;
  return place;
}

// -1 on failure.
int Create(const Path& path, DWORD rights, DWORD disposition, DWORD flags,
           FileAccess access = FileAccess::kShared, DWORD patience = 20'000) {
  const std::wstring name = LongName(path);
  HANDLE handle = INVALID_HANDLE_VALUE;
  Patiently(
      [&] {
        handle =
            CreateFileW(name.c_str(), rights,
                        FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                        access == FileAccess::kPrivate ? OwnerOnly() : nullptr,
                        disposition, flags, nullptr);
        return handle != INVALID_HANDLE_VALUE;
      },
      {ERROR_SHARING_VIOLATION}, patience);
  return HandleToLong(handle);
}

// Only one who may write a file can sync it, and nobody may write a DLL that a
// program has loaded. That one has long been on the disk.
int OpenToSeal(const Path& path) {
  const int writable = Create(path, GENERIC_WRITE | FILE_READ_ATTRIBUTES,
                              OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS,
                              FileAccess::kShared, /*patience=*/2000);
  return writable != -1 ? writable
                        : Create(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING,
                                 FILE_FLAG_BACKUP_SEMANTICS);
}

int OpenAs(OpenMode mode, const Path& path, FileAccess access) {
  constexpr DWORD kBoth = GENERIC_READ | GENERIC_WRITE;
  switch (mode) {
    case OpenMode::kWrite:
      return Create(path, kBoth, OPEN_EXISTING, 0);
    case OpenMode::kSeal:
      return OpenToSeal(path);
    case OpenMode::kCreate:
      return Create(path, kBoth, CREATE_NEW, 0, access);
    case OpenMode::kOverwrite:
      return Create(path, kBoth, CREATE_ALWAYS, 0, access);
    case OpenMode::kLock:
      return Create(path, kBoth, OPEN_ALWAYS, 0, FileAccess::kPrivate);
    case OpenMode::kLockFolder:
    case OpenMode::kRead:
    case OpenMode::kReadAtOnce:
      break;
  }
  return Create(path, GENERIC_READ, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
}

absl::StatusOr<std::string> ReadToEnd(HANDLE handle, const Path& path,
                                      size_t limit) {
  std::string content;
  std::array<char, 65536> buffer;
  while (true) {
    DWORD got = 0;
    if (!::ReadFile(handle, buffer.data(), buffer.size(), &got, nullptr) &&
        GetLastError() != ERROR_BROKEN_PIPE &&
        GetLastError() != ERROR_HANDLE_EOF) {
      return Cannot("read", path);
    }
    if (got == 0) return content;
    if (content.size() + got > limit) {
      return absl::OutOfRangeError(absl::StrCat(
          path.string(), " is larger than the limit of ", limit, " bytes"));
    }
    content.append(buffer.data(), got);
  }
}

absl::Status LockedByAnother(const Path& path) {
  return absl::AbortedError("another process has locked " + path.string());
}

}  // namespace

absl::StatusOr<File> File::Open(const Path& path, OpenMode mode,
                                FileAccess access) {
  if (mode == OpenMode::kWrite || mode == OpenMode::kSeal ||
      mode == OpenMode::kLock) {
    const absl::StatusOr<FileInfo> info = ExamineEntry(path);
    if (info.ok() && info->type == FileType::kLink) {
      return absl::FailedPreconditionError(
          absl::StrCat("cannot open ", path.string(), ": it is a link"));
    }
  }
  return Adopt(OpenAs(mode, path, access), path);
}

std::optional<File> File::OpenRegular(const Path& path) {
  const absl::StatusOr<FileInfo> info = ExamineEntry(path);
  if (!info.ok() || info->type != FileType::kRegular) return std::nullopt;
  absl::StatusOr<File> file = Open(path, OpenMode::kRead);
  if (!file.ok()) return std::nullopt;
  return *std::move(file);
}

absl::StatusOr<File> File::CreateSparse(const Path& path, uint64_t size,
                                        uint32_t /*mode*/) {
  ASSIGN_OR_RETURN(File file, Open(path, OpenMode::kCreate));
  // FAT has no holes, and its zeros only take room.
  DWORD ignored = 0;
  DeviceIoControl(HandleOf(file), FSCTL_SET_SPARSE, nullptr, 0, nullptr, 0,
                  &ignored, nullptr);
  RETURN_IF_ERROR(file.Resize(size));
  return file;
}

absl::StatusOr<File> File::CreateScratch() {
  const Path path = TemporaryPlace() / (".gfxdepot-" + RandomHex(6));
  return Adopt(Create(path, GENERIC_READ | GENERIC_WRITE, CREATE_NEW,
                      FILE_FLAG_DELETE_ON_CLOSE, FileAccess::kPrivate),
               path);
}

absl::StatusOr<File> File::Adopt(int descriptor, const Path& path) {
  if (descriptor == -1) return Cannot("open", path);
  return File(descriptor, path);
}

File::~File() {
  if (descriptor_ != -1) HandleCloser()(HandleOf(*this));
}

absl::StatusOr<uint64_t> File::Size() const {
  LARGE_INTEGER size{};
  if (!GetFileSizeEx(HandleOf(*this), &size)) return Cannot("examine", path_);
  return size.QuadPart;
}

absl::Status File::ReadAt(uint64_t offset, char* out, size_t size) const {
  for (size_t done = 0; done < size;) {
    OVERLAPPED place = At(offset + done);
    DWORD got = 0;
    if (!::ReadFile(HandleOf(*this), out + done,
                    std::min(size - done, kMostAtOnce), &got, &place) &&
        GetLastError() != ERROR_HANDLE_EOF) {
      return Cannot("read", path_);
    }
    if (got == 0) {
      return absl::DataLossError(
          absl::StrCat(path_.string(), " ends early, at byte ", offset + done));
    }
    done += got;
  }
  return absl::OkStatus();
}

std::optional<uint64_t> File::SkipHole(uint64_t offset) const {
  FILE_ALLOCATED_RANGE_BUFFER rest{};
  rest.FileOffset.QuadPart = offset;
  rest.Length.QuadPart = INT64_MAX - offset;
  FILE_ALLOCATED_RANGE_BUFFER first{};
  DWORD size = 0;
  if (!DeviceIoControl(HandleOf(*this), FSCTL_QUERY_ALLOCATED_RANGES, &rest,
                       sizeof rest, &first, sizeof first, &size, nullptr) &&
      GetLastError() != ERROR_MORE_DATA) {
    return offset;
  }
  if (size == 0) return std::nullopt;
  return std::max<uint64_t>(offset, first.FileOffset.QuadPart);
}

absl::Status File::WriteAt(uint64_t offset, absl::string_view data) const {
  for (size_t done = 0; done < data.size();) {
    OVERLAPPED place = At(offset + done);
    DWORD put = 0;
    if (!WriteFile(HandleOf(*this), data.data() + done,
                   std::min(data.size() - done, kMostAtOnce), &put, &place)) {
      return Cannot("write", path_);
    }
    done += put;
  }
  return absl::OkStatus();
}

// Windows starts to write back within a second by itself.
absl::Status File::WriteThrough(uint64_t offset, absl::string_view data) const {
  return WriteAt(offset, data);
}

absl::Status File::SetMode(uint32_t /*mode*/) const { return absl::OkStatus(); }

absl::Status File::Resize(uint64_t size) const {
  FILE_END_OF_FILE_INFO end{};
  end.EndOfFile.QuadPart = size;
  return SetFileInformationByHandle(HandleOf(*this), FileEndOfFileInfo, &end,
                                    sizeof end)
             ? absl::OkStatus()
             : Cannot("resize", path_);
}

absl::Status File::Sync() const {
  if (FlushFileBuffers(HandleOf(*this))) return absl::OkStatus();
  // See OpenToSeal. Some file systems sync no folder.
  const DWORD error = GetLastError();
  return error == ERROR_ACCESS_DENIED || error == ERROR_INVALID_FUNCTION ||
                 error == ERROR_NOT_SUPPORTED
             ? absl::OkStatus()
             : Cannot("sync", path_);
}

absl::Status File::TryLock() const {
  BY_HANDLE_FILE_INFORMATION info{};
  if (!GetFileInformationByHandle(HandleOf(*this), &info)) {
    return Cannot("lock", path_);
  }
  if ((info.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) == 0) {
    OVERLAPPED place = At(kLockOffset);
    if (LockFileEx(HandleOf(*this),
                   LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0,
                   &place)) {
      return absl::OkStatus();
    }
    return GetLastError() == ERROR_LOCK_VIOLATION ? LockedByAnother(path_)
                                                  : Cannot("lock", path_);
  }
  // An event lasts for as long as a process has it open.
  const std::wstring name =
      Wide(absl::StrCat(R"(Global\gfxdepot-)", info.dwVolumeSerialNumber, "-",
                        info.nFileIndexHigh, "-", info.nFileIndexLow));
  SetLastError(ERROR_SUCCESS);
  Handle event = Own(CreateEventW(nullptr, TRUE, FALSE, name.c_str()));
  if (event == nullptr || GetLastError() == ERROR_ALREADY_EXISTS) {
    return LockedByAnother(path_);
  }
  lock_ = std::move(event);
  return absl::OkStatus();
}

std::string NameForLibraries(const Path& path) {
  return Narrow(LongName(path));
}

absl::StatusOr<std::string> ReadFile(const Path& path, size_t limit) {
  ASSIGN_OR_RETURN(const File file, File::Open(path, OpenMode::kRead));
  return ReadToEnd(HandleOf(file), path, limit);
}

absl::StatusOr<std::string> ReadStandardInput(size_t limit) {
  return ReadToEnd(GetStdHandle(STD_INPUT_HANDLE), "standard input", limit);
}

}  // namespace gfxdepot
