#ifndef GFXDEPOT_TESTING_TEXT_PROTO_H_
#define GFXDEPOT_TESTING_TEXT_PROTO_H_

#include <google/protobuf/text_format.h>

#include <string>
#include <utility>

#include "gtest/gtest.h"

namespace gfxdepot {

// Becomes whichever message is wanted: Promote(call, Text("artifact: 'x'")).
class Text {
 public:
  explicit Text(std::string text) : text_(std::move(text)) {}

  template <std::derived_from<google::protobuf::Message> Message>
  operator Message() const {  // NOLINT(google-explicit-constructor)
    Message message;
    EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text_, &message))
        << text_;
    return message;
  }

 private:
  std::string text_;
};

}  // namespace gfxdepot

#endif  // GFXDEPOT_TESTING_TEXT_PROTO_H_
