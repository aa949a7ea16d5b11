load("//tools/bazel:cc.bzl", "package_library")

package_library(
    name = "fleet",
    testonly = True,
    speed = "none",
    visibility = [
        "//bench:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//base",
        "//base:release",
        "//client",
        "//gpu",
        "//policy",
        "//proto:admin",
        "//proto:catalog",
        "//proto:channels",
        "//proto:hosts",
        "//testing/packs",
        "//tests/harness",
    ],
)
