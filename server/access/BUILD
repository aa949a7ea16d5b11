load("//tools/bazel:cc.bzl", "package_library")

package(default_visibility = [
    "//cli/server:__subpackages__",
    "//server:__subpackages__",
])

package_library(
    name = "access",
    speed = "some",
    deps = [
        "//artifact",
        "//base",
        "//db",
        "//os",
        "//policy",
        "//policy/channel",
        "//proto:admin",
        "//proto:hosts",
        "//server/backend",
        "@system//:openssl",
    ],
)
