load("//tools/bazel:cc.bzl", "package_library")

package(default_visibility = [
    "//agent:__subpackages__",
    "//bench:__subpackages__",
    "//cli:__subpackages__",
    "//tests:__subpackages__",
])

package_library(
    name = "root",
    speed = "some",
    deps = [
        "//agent/host",
        "//artifact",
        "//artifact/formats",
        "//artifact/output",
        "//base",
        "//gpu",
        "//os",
        "//proto:agent_state",
        "//proto:cdi",
        "//proto:sync",
    ],
)
