// What the commands that call a server have in common.

#ifndef GFXDEPOT_CLI_ADMIN_ADMIN_CALL_H_
#define GFXDEPOT_CLI_ADMIN_ADMIN_CALL_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "cli/command.h"
#include "client/connection.h"
#include "proto/artifacts.pb.h"

namespace gfxdepot::cli {

// Adds the server's flags, and parses. Nothing is called yet.
absl::StatusOr<std::unique_ptr<client::Connection>> Connect(Flags& flags);

// For a call that would fail, or do something else, if it were made twice.
inline client::CallOptions Once() {
  return {.repeat = client::Repeat::kIfUnsent};
}

// The required argument that names an artifact.
void AddArtifactArgument(Flags& flags, std::string* target,
                         std::string name = "artifact");

// --limit, for a list.
void AddLimit(Flags& flags, int64_t* target);

// --dry-run and --force, of a command that changes what hosts are offered.
class ChangeFlags {
 public:
  explicit ChangeFlags(Flags& flags);

  v1::ChangeOptions Options() const;

  // Prints the impact, then `done` if the change was made. Fails, with the
  // reason NEEDS_FORCE, if it was refused.
  absl::Status Report(const v1::ChangeResponse& change, const std::string& done,
                      const Output& output) const;

  // Fills in the request's options, calls and reports.
  template <typename Request>
  absl::StatusOr<ExitCode> Send(client::Connection& server, Request& request,
                                const std::string& done, Output& output) const {
    *request.mutable_options() = Options();
    ASSIGN_OR_RETURN(const auto change,
                     server.Call<v1::ChangeResponse>(
                         request, dry_run_ ? client::CallOptions() : Once()));
    output.Answer(change);
    RETURN_IF_ERROR(Report(change, done, output));
    return ExitCode::kDone;
  }

 private:
  bool dry_run_ = false;
  bool force_ = false;
};

}  // namespace gfxdepot::cli

#endif  // GFXDEPOT_CLI_ADMIN_ADMIN_CALL_H_
