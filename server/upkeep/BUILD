load("//tools/bazel:cc.bzl", "package_library")

package(default_visibility = [
    "//cli/server:__subpackages__",
    "//server:__subpackages__",
])

package_library(
    name = "upkeep",
    speed = "some",
    deps = [
        "//artifact",
        "//base",
        "//client:local_server",
        "//db",
        "//os",
        "//policy/channel",
        "//proto:admin",
        "//proto:upkeep",
        "//server/access",
        "//server/backend",
        "//store",
    ],
)
