load("//tools/bazel:cc.bzl", "package_library")

package(default_visibility = [
    "//cli:__subpackages__",
    "//tools:__subpackages__",
])

package_library(
    name = "server",
    speed = "some",
    alwayslink = True,  # Commands register themselves.
    deps = [
        "//base",
        "//cli",
        "//os",
        "//proto:upkeep",
        "//server",
        "//server/access",
        "//server/upkeep",
    ],
)
