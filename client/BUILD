load("//tools/bazel:cc.bzl", "package_library")

package(default_visibility = [
    "//agent:__subpackages__",
    "//bench:__subpackages__",
    "//cli:__subpackages__",
    "//server/web:__pkg__",
    "//tests:__subpackages__",
])

package_library(
    name = "client",
    deps = [
        "//artifact",
        "//artifact:limits",
        "//base",
        "//os",
        "//proto:artifacts",
        "//proto:channels",
        "//proto:host_report",
        "//proto:hosts",
        "//proto:pieces",
        "//proto:resolution",
        "@system//:grpc",
    ],
)
