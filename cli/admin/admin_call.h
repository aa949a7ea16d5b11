// What the commands that call a server have in common.

#ifndef GFXDEPOT_CLI_ADMIN_ADMIN_CALL_H_
#define GFXDEPOT_CLI_ADMIN_ADMIN_CALL_H_

#include <string>

#include "absl/status/statusor.h"
#include "cli/command.h"
#include "cli/server_flags.h"
#include "client/connection.h"
#include "proto/artifacts.pb.h"

namespace gfxdepot::cli {

class AdminCommand : public Command {
 public:
  void Declare(Flags& flags) override;
  absl::StatusOr<ExitCode> Run(Output& output) final;

 protected:
  virtual void DeclareOwn(Flags& /*flags*/) {}
  virtual absl::StatusOr<ExitCode> RunWith(client::Connection& server,
                                           Output& output) = 0;

 private:
  ServerFlags server_;
};

// For a call that would fail, or do something else, if it were made twice.
inline client::CallOptions Once() {
  return {.repeat = client::Repeat::kIfUnsent};
}

// The required argument that names an artifact.
Flag ArtifactArgument(std::string* target, std::string name = "artifact");

// --limit, for a list.
Flag LimitFlag(int64_t* target);

// Rounded up, since the API reads 0 as "no limit".
inline int64_t WholeSeconds(absl::Duration duration) {
  return absl::ToInt64Seconds(absl::Ceil(duration, absl::Seconds(1)));
}

// --dry-run and --force.
class ChangeFlags {
 public:
  void Declare(Flags& flags);

  bool dry_run() const { return dry_run_; }
  v1::ChangeOptions Options() const;

  // Prints the impact, then `done` if the change was made. Fails, with the
  // reason NEEDS_FORCE, if it was refused.
  absl::Status Report(const v1::ChangeResponse& change, const std::string& done,
                      const Output& output) const;

 private:
  bool dry_run_ = false;
  bool force_ = false;
};

// A command that changes what hosts are offered.
class ChangeCommand : public AdminCommand {
 public:
  void Declare(Flags& flags) final;

 protected:
  // Fills in the request's options, calls and reports.
  template <typename Request>
  absl::StatusOr<ExitCode> Change(client::Connection& server, Request& request,
                                  const std::string& done, Output& output) {
    *request.mutable_options() = change_.Options();
    return Send(server, request, done, output);
  }

 private:
  absl::StatusOr<ExitCode> Send(client::Connection& server,
                                const google::protobuf::Message& request,
                                const std::string& done, Output& output) const;

  ChangeFlags change_;
};

}  // namespace gfxdepot::cli

#endif  // GFXDEPOT_CLI_ADMIN_ADMIN_CALL_H_
