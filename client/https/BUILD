load("//tools/bazel:cc.bzl", "package_library", "unit_test")

package(default_visibility = ["//cli:__subpackages__"])

package_library(
    name = "https",
    speed = "some",
    deps = [
        "//artifact",
        "//artifact:limits",
        "//base",
        "//os",
        "@system//:curl",
        "@system//:openssl",
    ],
)

unit_test(
    name = "url_test",
    deps = [":https"],
)
