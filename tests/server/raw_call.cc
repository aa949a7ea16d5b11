#include "tests/server/raw_call.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>

#include <chrono>

namespace gfxdepot::tests {

absl::StatusOr<std::string> RawCall(const std::string& address,
                                    const std::string& method,
                                    const std::string& request,
                                    const std::string& token,
                                    const std::string& awaited) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  grpc::GenericStub stub(grpc::CreateCustomChannel(
      address, grpc::InsecureChannelCredentials(), arguments));
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() +
                       std::chrono::minutes(1));
  if (!token.empty()) context.AddMetadata("authorization", "Bearer " + token);
  grpc::CompletionQueue queue;
  const auto done = [&queue] {
    void* tag = nullptr;
    bool ok = false;
    return queue.Next(&tag, &ok) && ok;
  };
  const auto call = stub.PrepareCall(&context, method, &queue);
  call->StartCall(&queue);
  if (done()) {
    grpc::Slice bytes(request);
    call->WriteLast(grpc::ByteBuffer(&bytes, 1), {}, &queue);
    done();
  }
  std::string reply;
  grpc::ByteBuffer buffer;
  for (call->Read(&buffer, &queue); done(); call->Read(&buffer, &queue)) {
    grpc::Slice bytes;
    buffer.DumpToSingleSlice(&bytes);
    reply.assign(bytes.begin(), bytes.end());
    if (!awaited.empty() && reply == awaited) context.TryCancel();
  }
  grpc::Status status;
  call->Finish(&status, &queue);
  done();
  if (awaited.empty() ? status.ok() : reply == awaited) return reply;
  return absl::Status(static_cast<absl::StatusCode>(status.error_code()),
                      status.error_message());
}

absl::Status AwaitHealth(const std::string& address, bool serving,
                         const std::string& name) {
  const std::string request =
      std::string{'\x0a', static_cast<char>(name.size())} + name;
  return RawCall(address, "/grpc.health.v1.Health/Watch", request, "",
                 serving ? kServing : "\x08\x02")
      .status();
}

}  // namespace gfxdepot::tests
