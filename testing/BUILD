load("//tools/bazel:cc.bzl", "library", "program")
load("//tools/windows:defs.bzl", "for_windows")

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
    name = "background_process",
    srcs = ["background_process.cc"],
    hdrs = ["background_process.h"],
    speed = "none",
    deps = ["//os"],
)

program(
    name = "scripted_child",
    srcs = ["scripted_child.cc"],
    deps = ["//os"],
)

for_windows(
    name = "scripted_child_for_windows",
    programs = {"scripted_child.exe": ":scripted_child"},
)

library(
    name = "s3_server",
    srcs = ["s3_server.cc"],
    hdrs = ["s3_server.h"],
    speed = "none",
    deps = [
        ":background_process",
        ":ports",
        "//os",
        "@system//:curl",
    ],
)

library(
    name = "nginx",
    srcs = ["nginx.cc"],
    hdrs = ["nginx.h"],
    speed = "none",
    deps = [
        ":background_process",
        ":ports",
    ],
)

library(
    name = "ports",
    srcs = ["ports.cc"],
    hdrs = ["ports.h"],
    speed = "none",
    deps = ["//os"],
)

library(
    name = "postgres_server",
    srcs = ["postgres_server.cc"],
    hdrs = ["postgres_server.h"],
    speed = "none",
    deps = [
        ":background_process",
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
