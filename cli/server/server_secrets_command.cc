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

absl::StatusOr<ExitCode> CreateCertificate(Flags& flags, Output& output) {
  server::CertificateOrder order{
      .folder = {}, .names = {}, .lifetime = absl::Hours(24 * 825)};
  std::string folder;
  flags.Require(
      "names", &order.names,
      "Each host name and IP address by which clients reach the server",
      "NAME");
  flags.Require("--output", &folder, "Holds the authority, which is made once",
                "DIR");
  flags.Add("--client", &order.for_client,
            "Make a client's certificate, for --tls-client-ca");
  flags.Add("--lifetime", &order.lifetime, "How long it is good for");
  RETURN_IF_ERROR(flags.Parse());
  if (order.lifetime < absl::Hours(1) ||
      order.lifetime > absl::Hours(24 * 365 * 20)) {
    return absl::InvalidArgumentError("--lifetime is from 1h to 7300d");
  }
  order.folder = folder;
  if (!order.for_client) {
    order.names.insert(order.names.end(), {"localhost", "127.0.0.1"});
  }
  ASSIGN_OR_RETURN(const auto written, server::CreateCertificate(order));
  Report(written, output);
  if (!order.for_client) {
    output.Line("Serve with --tls-cert " + written.back().string() +
                " --tls-key " + (order.folder / "server.key").string() +
                ", and give clients ca.crt for --ca-file.");
  }
  return ExitCode::kDone;
}

absl::StatusOr<ExitCode> ResetAdmin(Flags& flags, Output& output) {
  InstallationFlags place(flags);
  RETURN_IF_ERROR(flags.Parse());
  const server::Installation installation = place.Get();
  RETURN_IF_ERROR(server::ResetAdminToken(installation));
  Report({installation.admin_token_file()}, output);
  output.Line("The earlier token named \"admin\" no longer works.");
  return ExitCode::kDone;
}

const Registration kCommands = {
    {"certificate create", "Make a TLS certificate, and an authority for it",
     CreateCertificate},
    {"token reset-admin", "Replace a lost admin token, from the data folder",
     ResetAdmin}};

}  // namespace
}  // namespace gfxdepot::cli
