load("//tools/bazel:cc.bzl", "package_library")

package(default_visibility = [
    "//cli:__subpackages__",
    "//tools:__subpackages__",
])

package_library(
    name = "admin",
    speed = "some",
    alwayslink = True,  # Commands register themselves.
    deps = [
        "//artifact",
        "//artifact/ingest",
        "//artifact/output",
        "//base",
        "//cli",
        "//client",
        "//gpu",
        "//os",
        "//proto:admin",
        "//proto:artifacts",
        "//proto:channels",
        "//proto:coverage",
        "//proto:hosts",
        "//proto:key",
        "//proto:transfer",
    ],
)
