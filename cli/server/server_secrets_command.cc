// The commands that write a server's secrets, and need no token.

#include "base/status.h"
#include "cli/server/installation_flags.h"
#include "proto/upkeep.pb.h"
#include "server/access/certificate.h"

namespace gfxdepot::cli {
namespace {

void Report(const std::vector<Path>& paths, Output& output) {
  v1::WrittenFiles written;
  for (const Path& path : paths) {
    written.add_paths(path.string());
    output.Line("Wrote " + path.string());
  }
  output.Answer(written);
}

class CreateCertificate : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.insert(
        flags.end(),
        {{"names", &order_.names,
          "Each host name and IP address by which clients reach the server",
          "NAME", true},
         {"--output", &folder_, "Holds the authority, which is made once",
          "DIR", true},
         {"--client", &order_.for_client,
          "Make a client's certificate, for --tls-client-ca"},
         {"--lifetime", &order_.lifetime, "How long it is good for"}});
  }

  absl::StatusOr<ExitCode> Run(Output& output) override {
    if (order_.lifetime < absl::Hours(1) ||
        order_.lifetime > absl::Hours(24 * 365 * 20)) {
      return absl::InvalidArgumentError("--lifetime is from 1h to 7300d");
    }
    order_.folder = folder_;
    if (!order_.for_client) {
      order_.names.insert(order_.names.end(), {"localhost", "127.0.0.1"});
    }
    ASSIGN_OR_RETURN(const auto written, server::CreateCertificate(order_));
    Report(written, output);
    if (!order_.for_client) {
      output.Line("Serve with --tls-cert " + written.back().string() +
                  " --tls-key " + (order_.folder / "server.key").string() +
                  ", and give clients ca.crt for --ca-file.");
    }
    return ExitCode::kDone;
  }

 private:
  server::CertificateOrder order_{
      .folder = {}, .names = {}, .lifetime = absl::Hours(24 * 825)};
  std::string folder_;
};

class ResetAdmin : public Command {
 public:
  void Declare(Flags& flags) override { installation_.Declare(flags); }

  absl::StatusOr<ExitCode> Run(Output& output) override {
    const server::Installation installation = installation_.Get();
    RETURN_IF_ERROR(server::ResetAdminToken(installation));
    Report({installation.admin_token_file()}, output);
    output.Line("The earlier token named \"admin\" no longer works.");
    return ExitCode::kDone;
  }

 private:
  InstallationFlags installation_;
};

const Registration<CreateCertificate> kCertificate(
    "certificate create", "Make a TLS certificate, and an authority for it");
const Registration<ResetAdmin> kResetAdmin(
    "token reset-admin", "Replace a lost admin token, from the data folder");

}  // namespace
}  // namespace gfxdepot::cli
