load("//tools/bazel:cc.bzl", "package_library", "unit_test")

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

unit_test(
    name = "channel_test",
    deps = [
        ":channel",
        "//policy:test_offers",
        "//testing:text_proto",
    ],
)
