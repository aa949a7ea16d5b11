// Other users: acting as one, and leaving files to one. Only an administrator
// can do either. On Windows the only other user is the administrator without
// those rights, and files take their owners from their folders.

#ifndef GFXDEPOT_OS_ACCOUNT_H_
#define GFXDEPOT_OS_ACCOUNT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "base/path.h"

namespace gfxdepot {

struct Account {
  // The number, for a user who has no name.
  std::string user;
  uint32_t id;
  uint32_t group;
  std::vector<uint32_t> other_groups = {};
  // This process runs as that user.
  bool is_current = false;
};

// `more_groups` join the user's own, if they exist. kNotFound if there is no
// such user.
absl::StatusOr<Account> FindAccount(
    const std::string& user, const std::vector<std::string>& more_groups = {});

// The user who owns nothing, whether or not the system has a name for it.
Account Nobody();

// False within a user namespace that lacks the user.
bool CanExistHere(const Account& account);

// Adds the groups that own those of `files` that exist. The administrator's own
// is added only where nothing less opens the file.
void JoinGroupsOf(absl::Span<const Path> files, Account& account);

// Runs `work` with the account's rights over files, and no others. Fails, and
// does not run it, if this process cannot take them.
absl::Status WithRightsOf(const Account& account,
                          absl::FunctionRef<void()> work);

// Whether a file or a folder is there, or may be, and refuses to be read.
bool IsClosed(const Path& path);

struct Owner {
  uint32_t user;
  uint32_t group;
};

// To an administrator, the other user whose folder it is. One that does not
// exist yet goes by the nearest that does.
std::optional<Owner> OtherOwnerOf(const Path& folder);

Account AccountOf(const Owner& owner);

// Gives `folder`/`inner` to the owner, and with `deep` all beneath it, as far
// as this process owns it and the disk has owners. It follows no link in
// `inner`, and leaves alone a file that has another name.
void HandOver(const Owner& owner, const Path& folder, const Path& inner,
              bool deep);

}  // namespace gfxdepot

#endif  // GFXDEPOT_OS_ACCOUNT_H_
