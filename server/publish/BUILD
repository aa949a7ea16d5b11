load("//tools/bazel:cc.bzl", "package_library", "unit_test")

package(default_visibility = ["//server:__subpackages__"])

package_library(
    name = "publish",
    speed = "some",
    deps = [
        "//artifact",
        "//artifact:limits",
        "//artifact/ingest",
        "//base",
        "//db",
        "//gpu",
        "//policy",
        "//policy/channel",
        "//proto:admin",
        "//proto:artifacts",
        "//proto:channels",
        "//proto:pieces",
        "//server/access",
        "//server/backend",
        "//store",
    ],
)

unit_test(
    name = "publish_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":publish",
        "//os",
        "//proto:pieces",
        "//store",
    ],
)
