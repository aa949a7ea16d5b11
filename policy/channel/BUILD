load("//tools/bazel:cc.bzl", "package_library")

package(default_visibility = [
    "//db:__subpackages__",
    "//server:__subpackages__",
])

package_library(
    name = "channel",
    deps = [
        "//base",
        "//gpu",
        "//policy",
        "//proto:catalog",
        "//proto:fleet",
    ],
)
