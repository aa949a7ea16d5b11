load("//tools/bazel:cc.bzl", "package_library")

package(default_visibility = [
    "//cli:__subpackages__",
    "//testing/windows:__pkg__",
    "//tools:__subpackages__",
])

package_library(
    name = "host",
    speed = "some",
    alwayslink = True,  # Commands register themselves.
    deps = [
        "//agent/fix",
        "//agent/host",
        "//agent/program",
        "//agent/root",
        "//agent/round",
        "//artifact",
        "//artifact/ingest",
        "//artifact/output",
        "//base",
        "//cli",
        "//client",
        "//gpu",
        "//os",
        "//policy",
        "//proto:admin",
        "//proto:device",
        "//proto:fix",
        "//proto:probe",
        "//proto:resolution",
        "//proto:sync",
        "//proto:transfer",
    ],
)
