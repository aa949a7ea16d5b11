#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <sstream>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "os/account.h"
#include "os/error_posix.h"
#include "os/file.h"
#include "os/machine.h"

namespace gfxdepot {
namespace {

constexpr uint32_t kNobody = 65534;
constexpr size_t kEntrySize = size_t{1} << 20;

Account FromEntry(const passwd& entry) {
  int count = NGROUPS_MAX;
  std::vector<gid_t> groups(count);
  getgrouplist(entry.pw_name, entry.pw_gid, groups.data(), &count);
  groups.resize(count);
  return {entry.pw_name, entry.pw_uid, entry.pw_gid, groups,
          entry.pw_uid == geteuid()};
}

// `map` is that of this process's users, or of its groups.
bool IsMapped(const char* map, uint32_t id) {
  const absl::StatusOr<std::string> text = ReadFile(map);
  if (!text.ok()) return true;
  std::istringstream ranges(*text);
  for (uint64_t first, outside, count; ranges >> first >> outside >> count;) {
    if (id >= first && id - first < count) return true;
  }
  return false;
}

// For this thread alone, which the C library's setgroups is not.
bool TakeRights(const Account& account) {
  if (syscall(SYS_setgroups, account.other_groups.size(),
              account.other_groups.data()) != 0) {
    return false;
  }
  setfsgid(account.group);
  setfsuid(account.id);
  errno = EPERM;
  // It tells of failure only through the id that it finds the next time.
  return static_cast<uid_t>(setfsuid(account.id)) == account.id;
}

// Through descriptors, since the owner can change what a path leads to.
void Give(const Owner& owner, int folder, absl::Span<const std::string> steps,
          bool deep) {
  const int entry =
      openat(folder, steps[0].c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC);
  if (entry < 0) return;
  const absl::Cleanup closer = [entry] { close(entry); };
  struct stat info{};
  if (fstat(entry, &info) != 0) return;
  const bool is_folder = S_ISDIR(info.st_mode);
  if (steps.size() > 1) {
    if (is_folder) Give(owner, entry, steps.subspan(1), deep);
    return;
  }
  if (info.st_uid == geteuid() && (is_folder || info.st_nlink == 1)) {
    std::ignore = fchownat(entry, "", owner.user, owner.group, AT_EMPTY_PATH);
  }
  if (!is_folder || !deep) return;
  const auto names = ListFolder(absl::StrCat("/proc/self/fd/", entry));
  if (!names.ok()) return;
  for (const std::string& name : *names) Give(owner, entry, {name}, deep);
}

}  // namespace

absl::StatusOr<Account> FindAccount(
    const std::string& user, const std::vector<std::string>& more_groups) {
  std::vector<char> buffer(kEntrySize);
  passwd entry{};
  passwd* found = nullptr;
  getpwnam_r(user.c_str(), &entry, buffer.data(), buffer.size(), &found);
  if (found == nullptr) return absl::NotFoundError("there is no user " + user);
  Account account = FromEntry(entry);
  for (const std::string& name : more_groups) {
    group details{};
    group* known = nullptr;
    getgrnam_r(name.c_str(), &details, buffer.data(), buffer.size(), &known);
    if (known != nullptr) account.other_groups.push_back(details.gr_gid);
  }
  return account;
}

Account Nobody() {
  return FindAccount("nobody").value_or(AccountOf({kNobody, kNobody}));
}

bool CanExistHere(const Account& account) {
  return IsMapped("/proc/self/uid_map", account.id);
}

void JoinGroupsOf(absl::Span<const Path> files, Account& account) {
  constexpr mode_t kGroup = S_IRGRP | S_IWGRP;
  constexpr mode_t kOthers = S_IROTH | S_IWOTH;
  for (const Path& file : files) {
    struct stat info{};
    if (stat(file.c_str(), &info) != 0) continue;
    const bool needed = (info.st_mode & kGroup) == kGroup &&
                        (info.st_mode & kOthers) != kOthers;
    if ((info.st_gid != 0 || needed) &&
        IsMapped("/proc/self/gid_map", info.st_gid) &&
        std::ranges::count(account.other_groups, info.st_gid) == 0) {
      account.other_groups.push_back(info.st_gid);
    }
  }
}

absl::Status WithRightsOf(const Account& account,
                          absl::FunctionRef<void()> work) {
  absl::Status status;
  // A change of rights also takes this from the whole process.
  const int dumpable = prctl(PR_GET_DUMPABLE);
  std::thread([&] {
    if (TakeRights(account)) {
      work();
    } else {
      status = SystemError("cannot act as " + account.user);
    }
  }).join();
  prctl(PR_SET_DUMPABLE, dumpable);
  return status;
}

bool IsClosed(const Path& path) {
  // A folder is of use only to one who can also enter it.
  const Path opened = IsFolder(path) ? path / "." : path;
  return absl::IsPermissionDenied(
      File::Open(opened, OpenMode::kReadAtOnce).status());
}

std::optional<Owner> OtherOwnerOf(const Path& folder) {
  if (!IsAdministrator()) return std::nullopt;
  struct stat info{};
  Path nearest = folder;
  for (; stat(nearest.c_str(), &info) != 0; nearest = nearest.parent_path()) {
    if (nearest == nearest.parent_path()) return std::nullopt;
  }
  const bool common = (info.st_mode & S_ISVTX) != 0 && nearest != folder;
  if (info.st_uid == 0 || common ||
      !IsMapped("/proc/self/uid_map", info.st_uid)) {
    return std::nullopt;
  }
  return Owner{info.st_uid, info.st_gid};
}

Account AccountOf(const Owner& owner) {
  std::vector<char> buffer(kEntrySize);
  passwd entry{};
  passwd* found = nullptr;
  getpwuid_r(owner.user, &entry, buffer.data(), buffer.size(), &found);
  if (found != nullptr) return FromEntry(entry);
  return {.user = absl::StrCat(owner.user),
          .id = owner.user,
          .group = owner.group == 0 ? kNobody : owner.group,
          .is_current = owner.user == geteuid()};
}

void HandOver(const Owner& owner, const Path& folder, const Path& inner,
              bool deep) {
  const std::vector<std::string> steps =
      absl::StrSplit(inner.string(), '/', absl::SkipEmpty());
  const absl::StatusOr<File> top = File::Open(folder, OpenMode::kLockFolder);
  if (top.ok() && !steps.empty()) Give(owner, top->descriptor(), steps, deep);
}

}  // namespace gfxdepot
