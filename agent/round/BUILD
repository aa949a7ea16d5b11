load("//tools/bazel:cc.bzl", "package_library", "unit_test")

package(default_visibility = [
    "//agent:__subpackages__",
    "//bench:__subpackages__",
    "//cli:__subpackages__",
    "//tests:__subpackages__",
])

package_library(
    name = "round",
    speed = "some",
    deps = [
        "//agent/host",
        "//agent/program",
        "//agent/root",
        "//artifact",
        "//base",
        "//base:release",
        "//client",
        "//gpu",
        "//os",
        "//policy",
        "//proto:agent_state",
        "//proto:device",
        "//proto:host_report",
        "//proto:sync",
    ],
)

unit_test(
    name = "round_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":round",
        "//agent/root",
        "//artifact/ingest",
        "//policy:test_offers",
        "//testing:background_process",
        "//testing/simulation:simulated_host",
        "//testing/simulation:test_library",
    ],
)
