load("//tools/bazel:unit_test.bzl", "unit_test")

package(default_visibility = [
    "//agent:__subpackages__",
    "//bench:__subpackages__",
    "//cli:__subpackages__",
    "//client:__subpackages__",
    "//db:__subpackages__",
    "//server:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "resolve",
    srcs = [
        "build.cc",
        "build.h",
        "explain.cc",
        "explain.h",
        "plan.cc",
        "plan.h",
        "resolve.cc",
    ],
    hdrs = ["resolve.h"],
    deps = [
        "//base:version",
        "//gpu:tables",
        "//proto:resolution",
    ],
)

unit_test(
    name = "decisions_test",
    srcs = [
        "resolve_test.cc",
        "test_offers.h",
    ],
    deps = [":resolve"],
)
