load("//tools/bazel:cc.bzl", "package_library", "unit_test")

package(default_visibility = [
    "//cli/server:__subpackages__",
    "//server:__subpackages__",
])

package_library(
    name = "backend",
    speed = "some",
    deps = [
        "//artifact",
        "//artifact:limits",
        "//base",
        "//db",
        "//db/sql",
        "//policy",
        "//policy/channel",
        "//proto:artifacts",
        "//proto:catalog",
        "//store",
    ],
)

unit_test(
    name = "backend_test",
    srcs = glob(["*_test.cc"]),
    deps = [":backend"],
)
