load("//tools/bazel:cc.bzl", "library", "unit_test")

package(default_testonly = True)

library(
    name = "host_fixture",
    srcs = ["host_fixture.cc"],
    hdrs = ["host_fixture.h"],
    speed = "none",
    deps = [
        "//proto:sync",
        "//testing/simulation:simulated_host",
        "//testing/simulation:test_library",
        "//tests/harness",
    ],
)

unit_test(
    name = "host_test",
    srcs = [
        "daemon_test.cc",
        "into_test.cc",
        "manual_test.cc",
        "sync_test.cc",
    ],
    data = ["//:getting_started_pages"],
    deps = [
        ":host_fixture",
        "//artifact",
        "//testing:ports",
        "//testing/packs",
    ],
)

sh_test(
    name = "host_on_hip6_test",
    size = "medium",
    srcs = ["host_on_hip6_test.sh"],
    data = [":host_test"],
    tags = ["all_only"],
)

unit_test(
    name = "crash_test",
    size = "large",
    shard_count = 2,
    deps = [
        ":host_fixture",
        "//testing/faults",
    ],
)
