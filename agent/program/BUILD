load("//tools/bazel:cc.bzl", "package_library", "unit_test")

package(default_visibility = [
    "//agent:__subpackages__",
    "//bench:__subpackages__",
    "//cli:__subpackages__",
    "//tests:__subpackages__",
])

package_library(
    name = "program",
    speed = "some",
    deps = [
        "//agent/host",
        "//agent/root",
        "//artifact",
        "//artifact/formats",
        "//artifact/ingest",
        "//artifact/output",
        "//base",
        "//gpu",
        "//os",
        "//policy",
        "//proto:resolution",
    ],
)

unit_test(
    name = "program_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":program",
        "//testing/packs",
    ],
)
