load("//tools/bazel:cc.bzl", "library")

package(
    default_testonly = True,
    default_visibility = ["//visibility:public"],
)

library(
    name = "matchers",
    hdrs = ["matchers.h"],
    deps = [
        "//base",
        "@system//:gmock",
    ],
)

library(
    name = "s3_server",
    srcs = ["s3_server.cc"],
    hdrs = ["s3_server.h"],
    speed = "none",
    deps = [
        ":ports",
        "//os",
        "@system//:curl",
    ],
)

library(
    name = "ports",
    srcs = ["ports.cc"],
    hdrs = ["ports.h"],
    speed = "none",
    deps = ["//base"],
)

library(
    name = "postgres_server",
    srcs = ["postgres_server.cc"],
    hdrs = ["postgres_server.h"],
    speed = "none",
    deps = [
        ":ports",
        "//os",
    ],
)

library(
    name = "text_proto",
    hdrs = ["text_proto.h"],
    deps = [
        ":matchers",
        "@system//:protobuf",
    ],
)
