load("//tools/bazel:cc.bzl", "package_library", "unit_test")

package(default_visibility = [
    "//agent:__subpackages__",
    "//bench:__subpackages__",
    "//cli:__subpackages__",
    "//tests:__subpackages__",
])

package_library(
    name = "fix",
    speed = "some",
    deps = [
        "//agent/host",
        "//agent/program",
        "//agent/root",
        "//agent/round",
        "//artifact/formats",
        "//base",
        "//client",
        "//gpu",
        "//os",
        "//policy",
        "//proto:fix",
        "//proto:probe",
    ],
)

unit_test(
    name = "fix_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":fix",
        "//agent/host:test_base",
        "//testing/simulation:simulated_host",
        "//testing/simulation:test_library",
    ],
)
