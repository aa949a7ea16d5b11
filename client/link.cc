#include "client/link.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include "absl/strings/str_cat.h"

namespace gfxdepot::client {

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

}  // namespace gfxdepot::client
