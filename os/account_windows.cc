#include <windows.h>

#include <thread>

#include "absl/strings/match.h"
#include "os/account.h"
#include "os/file.h"
#include "os/rights_windows.h"

namespace gfxdepot {
namespace {

std::string UserName() {
  return Narrow(TextFrom([](wchar_t* text, DWORD size) {
    return GetUserNameW(text, &size) ? size - 1 : 0;
  }));
}

}  // namespace

absl::StatusOr<Account> FindAccount(
    const std::string& user, const std::vector<std::string>& /*more_groups*/) {
  if (!absl::EqualsIgnoreCase(user, UserName())) {
    return absl::NotFoundError("on Windows the only user who can be named is " +
                               UserName());
  }
  return Account{.user = user, .id = 0, .group = 0, .is_current = true};
}

Account Nobody() {
  return {UserName() + " without an administrator's rights", 0, 0};
}

bool CanExistHere(const Account& /*account*/) { return true; }

void JoinGroupsOf(absl::Span<const Path> /*files*/, Account& /*account*/) {}

absl::Status WithRightsOf(const Account& account,
                          absl::FunctionRef<void()> work) {
  absl::Status status;
  std::thread([&] {
    const Handle token = OrdinaryToken();
    if (token != nullptr && ImpersonateLoggedOnUser(token.get())) {
      work();
    } else {
      status = SystemError("cannot act as " + account.user);
    }
  }).join();
  return status;
}

bool IsClosed(const Path& path) {
  return OpenShared(path, FILE_READ_DATA) == nullptr &&
         GetLastError() == ERROR_ACCESS_DENIED;
}

std::optional<Owner> OtherOwnerOf(const Path& /*folder*/) {
  return std::nullopt;
}

Account AccountOf(const Owner& /*owner*/) { return Nobody(); }

void HandOver(const Owner& /*owner*/, const Path& /*folder*/,
              const Path& /*inner*/, bool /*deep*/) {}

}  // namespace gfxdepot
