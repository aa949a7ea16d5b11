// What the checker may do. It runs code that nobody has vouched for yet, so it
// gets neither an administrator's rights nor the caller's secrets.

#ifndef GFXDEPOT_AGENT_HOST_CHECK_USER_H_
#define GFXDEPOT_AGENT_HOST_CHECK_USER_H_

#include <optional>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "agent/host/checker.h"
#include "os/account.h"
#include "os/file.h"

namespace gfxdepot::agent {

// Nothing if checks run as this process does. kInvalidArgument for a user who
// was named and cannot be used.
absl::StatusOr<std::optional<Account>> ChooseCheckUser(
    const CheckerOptions& options);

// The first of `paths` that the account cannot read, or an empty one. Fails if
// this process cannot act as that user.
absl::StatusOr<Path> FirstClosedTo(const Account& account,
                                   absl::Span<const Path> paths);

// Removes gfxdepot's own variables, and those that hold credentials. Pure.
EnvironmentChanges WithoutSecrets(const Variables& inherited);

// A new folder for one check's temporary files, as HIP needs one to start. It
// is made and removed with the rights of the account, if there is one.
class CheckHome {
 public:
  CheckHome(std::optional<Account> account, const Variables& inherited);
  CheckHome(const CheckHome&) = delete;
  ~CheckHome();

  // Empty if no place for temporary files has room for one.
  Path path() const { return folder_ ? folder_->path() : Path(); }

 private:
  void AsUser(absl::FunctionRef<void()> work) const;

  const std::optional<Account> account_;
  std::optional<TempFolder> folder_;
};

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_HOST_CHECK_USER_H_
