#include "client/connection.h"

#include <google/protobuf/message.h>

#include <map>

#include "absl/random/random.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "base/pause.h"
#include "base/text.h"

namespace gfxdepot::client {
namespace {

// A message of some megabytes must get through a slow link.
constexpr absl::Duration kLeastPatience = absl::Minutes(10);
constexpr size_t kBulkSize = size_t{256} << 10;
constexpr absl::Duration kRateLimitPatience = absl::Minutes(1);
constexpr Backoff kBackoff = {absl::Milliseconds(100), absl::Seconds(2)};

// A proxy cuts a call that has long been silent, and the server works on.
constexpr absl::Duration kLongSilence = absl::Seconds(5);
constexpr int kMaxLongSilences = 30;

ConnectionOptions InOwnOrder(ConnectionOptions options) {
  if (options.spread) std::ranges::shuffle(options.addresses, absl::BitGen());
  return options;
}

size_t SizeOf(const Exchange& exchange) {
  size_t size = 0;
  for (const auto* request : exchange.requests) size += request->ByteSizeLong();
  return size;
}

// The pauses between the tries of one call.
class Pauses {
 public:
  // False once `budget` has passed since the first pause, or if it was stopped.
  bool Wait(absl::Duration budget, const std::stop_token& stop) {
    if (count_++ == 0) start_ = absl::Now();
    return absl::Now() - start_ < budget && Pause(kBackoff.Delay(count_), stop);
  }

 private:
  int count_ = 0;
  absl::Time start_;
};

// Protobuf would send such text, and the server could not say what is wrong.
absl::Status CheckUtf8(const google::protobuf::Message& message) {
  using Field = google::protobuf::FieldDescriptor;
  const auto& reflection = *message.GetReflection();
  std::vector<const Field*> fields;
  reflection.ListFields(message, &fields);
  for (const Field* field : fields) {
    const bool many = field->is_repeated();
    const int count = many ? reflection.FieldSize(message, field) : 1;
    for (int i = 0; i < count; ++i) {
      if (field->type() == Field::TYPE_MESSAGE) {
        RETURN_IF_ERROR(
            CheckUtf8(many ? reflection.GetRepeatedMessage(message, field, i)
                           : reflection.GetMessage(message, field)));
      }
      if (field->type() != Field::TYPE_STRING) continue;
      const std::string text =
          many ? reflection.GetRepeatedString(message, field, i)
               : reflection.GetString(message, field);
      if (ValidUtf8(text) == text) continue;
      return absl::InvalidArgumentError(absl::StrCat(
          "the ", field->name(), " \"", ValidUtf8(text), "\" is not UTF-8"));
    }
  }
  return absl::OkStatus();
}

// The last failure, with the messages of all addresses.
absl::Status Summarize(const std::map<size_t, absl::Status>& failures,
                       const absl::Status& last) {
  std::vector<absl::string_view> messages;
  for (const auto& [address, failure] : failures) {
    if (std::ranges::count(messages, failure.message()) == 0) {
      messages.push_back(failure.message());
    }
  }
  return WithReason(absl::UnavailableError(absl::StrJoin(messages, "; ")),
                    ReasonOf(last));
}

}  // namespace

Connection::Connection(ConnectionOptions options)
    : options_(InOwnOrder(std::move(options))) {}

absl::Status Connection::Run(const Exchange& exchange,
                             const CallOptions& options) {
  RETURN_IF_ERROR(CheckUtf8(*exchange.requests.front()));
  std::stop_source either;
  const auto forward = [&either] { either.request_stop(); };
  const std::stop_callback on_cancel(stop_.get_token(), forward);
  const std::stop_callback on_stop(options.stop, forward);
  const std::stop_token stop = either.get_token();

  const absl::Duration patience =
      std::max(kLeastPatience, 10 * options_.link.stall_timeout);
  Pauses pauses;
  bool first_failure = true;
  int long_silences = 0;
  std::map<size_t, absl::Status> failures;
  while (!stop.stop_requested()) {
    const Route route = CurrentRoute();
    const size_t request_size = SizeOf(exchange);
    if (request_size > kBulkSize) sends_bulk_ = true;
    const absl::Time start = absl::Now();
    const auto [status, sent, interrupted, stalled, rejected] =
        route.link->Try(exchange, options.token.value_or(options_.token),
                        options.patience.value_or(patience), stop);
    if (!interrupted) {
      answered_ = true;
      if (ReasonOf(status) != "RATE_LIMITED") return status;
      // An upload takes its turn however many others there are.
      if (pauses.Wait(request_size > kBulkSize ? patience : kRateLimitPatience,
                      stop)) {
        continue;
      }
      if (stop.stop_requested()) break;
      return status;
    }
    if (rejected && options.can_shrink) {
      return WithReason(status, "PROXY_REFUSED");
    }
    Abandon(route, stalled);
    if (sent && options.repeat == Repeat::kIfUnsent) {
      return ReasonOf(status) == "UNREACHABLE"
                 ? Annotate(status, "the change may or may not have been made")
                 : status;
    }
    const bool still_working = options.repeat == Repeat::kPersistently &&
                               sent && !stalled &&
                               options.patience == absl::InfiniteDuration() &&
                               absl::Now() - start > kLongSilence &&
                               ++long_silences <= kMaxLongSilences;
    if (still_working || SizeOf(exchange) < request_size) {
      answered_ = true;
      pauses = {};
      failures.clear();
    }
    const bool maybe_stale = std::exchange(first_failure, false) && route.used;
    if (!maybe_stale) failures[route.address] = status;
    if (failures.size() == options_.addresses.size()) {
      const bool persists =
          options.repeat == Repeat::kPersistently && answered_;
      if (!persists || !pauses.Wait(options_.retry_time, stop)) {
        if (stop.stop_requested()) break;
        return Summarize(failures, status);
      }
    }
    if (options_.on_retry) options_.on_retry(status.message());
  }
  return absl::CancelledError("cancelled");
}

Connection::Route Connection::CurrentRoute() {
  const absl::MutexLock lock(&mutex_);
  if (options_.spread && address_ != 0 && link_ != nullptr &&
      absl::Now() - failover_time_ >= options_.return_time) {
    address_ = 0;
    link_ = nullptr;
  }
  const bool used = link_ != nullptr;
  if (!used) {
    link_ = options_.open_link(options_.addresses[address_], link_options_);
  }
  return {link_, address_, used};
}

void Connection::Abandon(const Route& route, bool stalled) {
  const absl::MutexLock lock(&mutex_);
  // Calls that fail together move on by one address, not by one each.
  if (link_ != route.link) return;
  link_ = nullptr;
  // A ping queues behind the data that is being sent, so a slow link with deep
  // buffers looks stalled. Each time that it does, it is given longer.
  if (stalled && sends_bulk_) {
    link_options_.stall_timeout =
        std::min(2 * link_options_.stall_timeout,
                 std::max(kLeastPatience, options_.link.stall_timeout));
  }
  failover_time_ = absl::Now();
  address_ = (address_ + 1) % options_.addresses.size();
}

}  // namespace gfxdepot::client
