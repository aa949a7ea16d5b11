// GoogleTest, with matchers for absl::Status and absl::StatusOr.

#ifndef GFXDEPOT_TESTING_MATCHERS_H_
#define GFXDEPOT_TESTING_MATCHERS_H_

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>

#include "base/status.h"

namespace gfxdepot {

inline absl::Status StatusOf(const absl::Status& status) { return status; }

template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

MATCHER_P(StatusIs, code, "") {
  *result_listener << "which is " << StatusOf(arg);
  return StatusOf(arg).code() == code;
}

MATCHER_P2(StatusIs, code, message, "") {
  *result_listener << "which is " << StatusOf(arg);
  return StatusOf(arg).code() == code &&
         ::testing::Value(std::string(StatusOf(arg).message()), message);
}

MATCHER_P(IsOkAndHolds, value, "") {
  *result_listener << "which is "
                   << (arg.ok() ? ::testing::PrintToString(*arg)
                                : arg.status().ToString());
  return arg.ok() && ::testing::Value(*arg, value);
}

}  // namespace gfxdepot

#define EXPECT_OK(...) \
  EXPECT_EQ(::gfxdepot::StatusOf(__VA_ARGS__), absl::OkStatus())
#define ASSERT_OK(...) \
  ASSERT_EQ(::gfxdepot::StatusOf(__VA_ARGS__), absl::OkStatus())

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define GFXDEPOT_ASSERT_OK_AND_ASSIGN(result, target, ...) \
  auto result = (__VA_ARGS__);                             \
  ASSERT_OK(result);                                       \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define ASSERT_OK_AND_ASSIGN(target, ...)                                 \
  GFXDEPOT_ASSERT_OK_AND_ASSIGN(GFXDEPOT_JOIN(result_, __LINE__), target, \
                                __VA_ARGS__)

#endif  // GFXDEPOT_TESTING_MATCHERS_H_
