load("//tools/bazel:cc.bzl", "package_library")

package(default_visibility = [
    "//agent:__subpackages__",
    "//artifact:__subpackages__",
    "//bench:__subpackages__",
    "//cli:__subpackages__",
    "//client:__subpackages__",
    "//db:__subpackages__",
    "//policy:__subpackages__",
    "//server:__subpackages__",
    "//store:__subpackages__",
    "//tests:__subpackages__",
])

package_library(
    name = "output",
    deps = [
        "//artifact",
        "//artifact:paths",
        "//artifact/formats",
        "//base",
        "//base:release",
        "//gpu",
        "//os",
        "//proto:summary",
        "@system//:archive",
        "@system//:zip",
        "@system//:zlib",
    ],
)
