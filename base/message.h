// Conversions to and from protobuf's types.

#ifndef GFXDEPOT_BASE_MESSAGE_H_
#define GFXDEPOT_BASE_MESSAGE_H_

#include <google/protobuf/arena.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/timestamp.pb.h>

#include <memory>
#include <string>

#include "absl/time/time.h"

namespace gfxdepot {

// Equal messages give equal bytes, whatever the order within their maps.
inline std::string StableBytes(const google::protobuf::MessageLite& message) {
  std::string bytes;
  {
    google::protobuf::io::StringOutputStream sink(&bytes);
    google::protobuf::io::CodedOutputStream stream(&sink);
    stream.SetSerializationDeterministic(true);
    message.SerializeToCodedStream(&stream);
  }
  return bytes;
}

// An empty message whose parts will lie in a few blocks. A heap with thousands
// of connections in it is slow to hand out and take back many small ones.
template <typename Message>
std::shared_ptr<Message> NewOnArena() {
  const auto arena = std::make_shared<google::protobuf::Arena>();
  return {arena, google::protobuf::Arena::CreateMessage<Message>(arena.get())};
}

// Both keep whole seconds.
inline google::protobuf::Timestamp ToTimestamp(absl::Time time) {
  google::protobuf::Timestamp timestamp;
  timestamp.set_seconds(absl::ToUnixSeconds(time));
  return timestamp;
}

inline absl::Time ToTime(const google::protobuf::Timestamp& timestamp) {
  return absl::FromUnixSeconds(timestamp.seconds());
}

// "2026-03-01 14:05:09 UTC".
inline std::string FormatTimestamp(const google::protobuf::Timestamp& time) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%S UTC", ToTime(time),
                          absl::UTCTimeZone());
}

}  // namespace gfxdepot

#endif  // GFXDEPOT_BASE_MESSAGE_H_
