load("//tools/bazel:cc.bzl", "package_library")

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
