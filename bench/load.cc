#include "bench/load.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <sys/resource.h>

#include <chrono>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "os/this_process.h"

namespace gfxdepot::bench {
namespace {

struct Flight {
  int64_t number = 0;
  grpc::ClientContext context;
  grpc::ByteBuffer reply;
  grpc::Status status;
};

}  // namespace

Load::Load(int port, int connections) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  for (int i = 0; i < connections; ++i) {
    channels_.push_back(grpc::CreateCustomChannel(
        absl::StrCat("ipv4:127.0.0.1:", port),
        grpc::InsecureChannelCredentials(), arguments));
  }
}

absl::StatusOr<double> Load::Run(int64_t count, int at_once, const Make& make,
                                 const Take& take) const {
  return Converse(count, at_once, make,
                  [&](int64_t number, const std::string& reply) {
                    if (take) take(number, reply);
                    return std::optional<LoadCall>();
                  });
}

absl::StatusOr<double> Load::Converse(int64_t count, int at_once,
                                      const Make& make,
                                      const Answer& answer) const {
  grpc::CompletionQueue queue;
  const auto launch = [&](int64_t number, const LoadCall& call) {
    auto* flight = new Flight;
    flight->number = number;
    flight->context.set_wait_for_ready(true);
    flight->context.set_deadline(std::chrono::system_clock::now() +
                                 std::chrono::minutes(5));
    if (!call.token.empty()) {
      flight->context.AddMetadata("authorization", "Bearer " + call.token);
    }
    grpc::Slice bytes(call.request);
    const auto reader =
        grpc::GenericStub(channels_[number % channels_.size()])
            .PrepareUnaryCall(&flight->context, call.method,
                              grpc::ByteBuffer(&bytes, 1), &queue);
    reader->StartCall();
    reader->Finish(&flight->reply, &flight->status, flight);
  };

  const absl::Time start = absl::Now();
  absl::Status failure;
  for (int64_t launched = 0, landed = 0;;) {
    while (failure.ok() && launched < std::min(count, landed + at_once)) {
      launch(launched, make(launched));
      ++launched;
    }
    void* tag = nullptr;
    bool ok = false;
    if (landed == launched || !queue.Next(&tag, &ok)) break;
    const std::unique_ptr<Flight> flight(static_cast<Flight*>(tag));
    std::optional<LoadCall> next;
    if (flight->status.ok()) {
      grpc::Slice bytes;
      flight->reply.DumpToSingleSlice(&bytes);
      next = answer(flight->number, std::string(bytes.begin(), bytes.end()));
    } else {
      failure.Update(absl::InternalError(flight->status.error_message()));
    }
    if (next && failure.ok()) {
      launch(flight->number, *next);
    } else {
      ++landed;
    }
  }
  if (!failure.ok()) return failure;
  return absl::ToDoubleSeconds(absl::Now() - start);
}

absl::Status AllowConnections(int count) {
  RaiseOpenFileLimit();
  const rlim_t needed = count + 1000;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  if (files.rlim_cur >= needed) return {};
  return absl::FailedPreconditionError(
      absl::StrCat("raise `ulimit -Hn` to ", needed, " or more"));
}

}  // namespace gfxdepot::bench
