#include "agent/host/check_user.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "agent/host/platform.h"
#include "base/status.h"
#include "os/machine.h"
#include "re2/re2.h"

namespace gfxdepot::agent {
namespace {

// The package creates it.
constexpr char kCheckUser[] = "gfxdepot-check";
// HIP compiles its own kernels there as it starts.
constexpr uint64_t kLeastRoom = uint64_t{16} << 20;

absl::Status BadUser(absl::string_view why) {
  return WithReason(
      absl::InvalidArgumentError(absl::StrCat("--check-user: ", why)),
      "BAD_CHECK_USER");
}

absl::StatusOr<Account> NamedUser(const std::string& user) {
  absl::StatusOr<Account> account = FindAccount(user, DeviceGroups());
  if (!account.ok()) return BadUser(account.status().message());
  if (account->is_current || IsAdministrator()) return account;
  return BadUser("only root can run checks as " + user +
                 "; leave the option out");
}

std::optional<Account> DefaultUser(const std::optional<Owner>& owner) {
  if (!IsAdministrator()) return std::nullopt;
  if (owner) return AccountOf(*owner);
  for (const Account& account :
       {FindAccount(kCheckUser).value_or(Nobody()), Nobody()}) {
    if (CanExistHere(account)) return account;
  }
  // The root of a user namespace that has no other user.
  return std::nullopt;
}

bool IsSecret(const std::string& name, const std::string& value) {
  static const RE2& names = *new RE2(
      "(?i)GFXDEPOT_.*|NOTIFY_SOCKET|SSH_AUTH_SOCK|"
      "PG(PASSWORD|PASSFILE|SSLKEY|SERVICEFILE)|"
      "(.*_)?(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|"
      "(API|ACCESS|PRIVATE|SIGN|SIGNING)_?KEY)(_.*)?");
  // One of our tokens, a private key, and a URL with a password.
  static const RE2& values =
      *new RE2(R"(gfxd_[0-9a-f]{32}|PRIVATE KEY-----|://[^/@\s]*:[^/@\s]+@)",
               RE2::Latin1);
  // gfxdepot does not read this one: a stand-in for the driver does.
  return name != "GFXDEPOT_SIMULATED_HOST" &&
         (RE2::FullMatch(name, names) || RE2::PartialMatch(value, values));
}

}  // namespace

absl::StatusOr<std::optional<Account>> ChooseCheckUser(
    const CheckerOptions& options) {
  std::optional<Account> account;
  if (options.user.empty()) {
    account = DefaultUser(options.owner);
  } else {
    ASSIGN_OR_RETURN(account, NamedUser(options.user));
  }
  if (!account || account->is_current) return std::nullopt;
  JoinGroupsOf(DeviceFiles(options.sysfs_root), *account);
  return account;
}

absl::StatusOr<Path> FirstClosedTo(const Account& account,
                                   absl::Span<const Path> paths) {
  Path closed;
  RETURN_IF_ERROR(WithRightsOf(account, [&] {
    const auto found = std::ranges::find_if(paths, IsClosed);
    if (found != paths.end()) closed = *found;
  }));
  return closed;
}

EnvironmentChanges WithoutSecrets(const Variables& inherited) {
  EnvironmentChanges changes;
  for (const auto& [name, value] : inherited) {
    if (IsSecret(name, value)) changes[name] = std::nullopt;
  }
  return changes;
}

CheckHome::CheckHome(std::optional<Account> account, const Variables& inherited)
    : account_(std::move(account)) {
  AsUser([&] {
    for (const Path& parent : TemporaryFolders(inherited)) {
      if (FreeSpace(parent).value_or(0) < kLeastRoom) continue;
      if (auto made = TempFolder::CreateIn(parent); made.ok()) {
        folder_ = *std::move(made);
        return;
      }
    }
  });
}

CheckHome::~CheckHome() {
  AsUser([&] { folder_.reset(); });
}

void CheckHome::AsUser(absl::FunctionRef<void()> work) const {
  if (!account_) return work();
  WithRightsOf(*account_, work).IgnoreError();
}

}  // namespace gfxdepot::agent
