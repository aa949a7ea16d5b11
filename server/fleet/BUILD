load("//tools/bazel:cc.bzl", "package_library")

package(default_visibility = ["//server:__subpackages__"])

package_library(
    name = "fleet",
    speed = "some",
    deps = [
        "//artifact",
        "//base",
        "//db",
        "//gpu",
        "//policy",
        "//policy/channel",
        "//proto:channels",
        "//proto:coverage",
        "//proto:hosts",
        "//server/access",
        "//server/backend",
    ],
)
