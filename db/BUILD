load("//tools/bazel:cc.bzl", "package_library")

package(default_visibility = ["//server:__subpackages__"])

package_library(
    name = "db",
    speed = "some",
    deps = [
        "//base",
        "//db/sql",
        "//policy/channel",
        "//proto:catalog",
        "//proto:fleet",
    ],
)
