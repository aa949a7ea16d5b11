#include "client/link.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "os/proxy.h"
#include "os/this_process.h"

namespace gfxdepot::client {
namespace {

std::string Explain(const Ending& ending, bool tls) {
  switch (ending.fault) {
    case LinkFault::kRefused:
      return "nothing listens there; check --server, and that `gfxdepot serve` "
             "runs";
    case LinkFault::kUnknownName:
      return "the name cannot be resolved";
    case LinkFault::kSilent:
      return "it does not answer";
    case LinkFault::kUntrusted:
      return "its certificate is not trusted; give its authority as --ca-file, "
             "and check this machine's clock and the certificate's dates";
    case LinkFault::kMisnamed:
      return "its certificate is for another name";
    case LinkFault::kBadFiles:
      return "--ca-file, --client-cert or --client-key cannot be used";
    case LinkFault::kOldHttp:
      return "it speaks HTTP/1, like the dashboard; give the gRPC port";
    case LinkFault::kNoTls:
      return "it has no TLS; if that is meant, give --plaintext and no "
             "--ca-file";
    case LinkFault::kStalled:
      return "the connection stalled";
    case LinkFault::kOutOfPatience:
      return "it stopped answering";
    case LinkFault::kRejected:
    case LinkFault::kOther:
      break;
  }
  const absl::string_view detail = ending.failure.message();
  if (ending.sent) return absl::StrCat("the connection broke (", detail, ")");
  return absl::StrCat(
      detail, tls ? "; if it asks for a client certificate, give --client-cert"
                  : "; if it has TLS, give --ca-file; check that this is its "
                    "gRPC port");
}

std::string ProxyNote(const Address& address) {
  if (address.loopback()) return "";
  const std::string name = ProxyVariable();
  if (!name.empty()) {
    return absl::StrCat(" (", name,
                        " is set, so calls go through that proxy "
                        "unless no_proxy names the server)");
  }
  return SystemProxyFor(address.host()).empty()
             ? ""
             : " (calls go through the proxy in the system's settings)";
}

}  // namespace

bool UsesTls(const Address& address, const LinkOptions& options) {
  return !options.plaintext &&
         (!address.loopback() || !options.ca_pem.empty() ||
          !options.certificate_pem.empty());
}

absl::StatusOr<std::string> MethodPath(const Exchange& exchange) {
  const auto* request = exchange.requests.front()->GetDescriptor();
  const auto* response = exchange.response->GetDescriptor();
  for (int i = 0; i < request->file()->service_count(); ++i) {
    const auto* service = request->file()->service(i);
    for (int j = 0; j < service->method_count(); ++j) {
      const auto* method = service->method(j);
      if (method->input_type() == request &&
          method->output_type() == response) {
        return absl::StrCat("/", service->full_name(), "/", method->name());
      }
    }
  }
  return absl::InternalError(absl::StrCat("no method takes ", request->name(),
                                          " and gives ", response->name()));
}

std::string ProxyVariable() {
  for (const char* name : {"grpc_proxy", "https_proxy", "http_proxy"}) {
    if (!GetVariable(name).value_or("").empty()) return name;
  }
  return "";
}

Link::Outcome OutcomeOf(const Ending& ending, const Address& address, bool tls,
                        const std::string& path) {
  const auto& [failure, reason, sent, fault] = ending;
  if (!reason.empty()) {
    return {WithReason(failure, reason), sent, absl::IsUnavailable(failure)};
  }
  if (absl::IsUnimplemented(failure)) {
    return {absl::UnimplementedError(
                absl::StrCat(address.text(), " does not offer ", path,
                             ": it is no gfxdepot server, or an older one")),
            sent};
  }
  if (absl::IsResourceExhausted(failure)) return {failure, sent};
  return {WithReason(absl::UnavailableError(absl::StrCat(
                         "cannot reach ", address.text(), ": ",
                         Explain(ending, tls), sent ? "" : ProxyNote(address))),
                     "UNREACHABLE"),
          sent, /*interrupted=*/true, fault == LinkFault::kStalled,
          fault == LinkFault::kRejected};
}

}  // namespace gfxdepot::client
