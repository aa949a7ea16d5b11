load("//tools/bazel:cc.bzl", "package_library")

package(default_visibility = ["//client:__pkg__"])

package_library(
    name = "curl",
    speed = "some",
    deps = [
        "//base",
        "//client:link",
        "//os",
        "@system//:curl",
    ],
)
