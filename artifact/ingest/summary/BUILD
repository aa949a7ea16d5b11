load("//tools/bazel:cc.bzl", "package_library")

package(default_visibility = ["//artifact:__subpackages__"])

package_library(
    name = "summary",
    deps = [
        "//artifact",
        "//artifact:limits",
        "//artifact:paths",
        "//artifact/formats",
        "//base",
        "//gpu",
        "//proto:manifest",
        "//proto:summary",
    ],
)
