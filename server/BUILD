load("//tools/bazel:cc.bzl", "package_library")

package(default_visibility = ["//cli/server:__subpackages__"])

package_library(
    name = "server",
    speed = "some",
    deps = [
        "//base",
        "//client:local_server",
        "//os",
        "//proto:upkeep",
        "//server/access",
        "//server/fleet",
        "//server/rpc",
        "//server/upkeep",
        "//server/web",
        "//store",
    ],
)
