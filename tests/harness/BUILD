load("//tools/bazel:cc.bzl", "library")

package(
    default_testonly = True,
    default_visibility = [
        "//bench:__subpackages__",
        "//tests:__subpackages__",
    ],
)

library(
    name = "harness",
    srcs = [
        "program.cc",
        "test_server.cc",
    ],
    hdrs = [
        "program.h",
        "test_server.h",
    ],
    speed = "none",
    data = ["//cli:gfxdepot"],
    deps = [
        "//base",
        "//os",
        "//testing:matchers",
        "@system//:protobuf",
        "@system//:re2",
    ],
)
