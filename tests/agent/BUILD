load("//tools/bazel:cc.bzl", "library", "unit_test")

package(default_testonly = True)

library(
    name = "host_fixture",
    srcs = ["host_fixture.cc"],
    hdrs = ["host_fixture.h"],
    data = ["//cli:gfxdepot-host"],
    speed = "none",
    deps = [
        "//proto:sync",
        "//testing/simulation:simulated_host",
        "//testing/simulation:test_library",
        "//tests/harness:program",
    ],
)

library(
    name = "program_fixture",
    srcs = ["program_fixture.cc"],
    hdrs = ["program_fixture.h"],
    speed = "none",
    deps = [
        ":host_fixture",
        "//testing/packs",
    ],
)

library(
    name = "release_fixture",
    srcs = ["release_fixture.cc"],
    hdrs = ["release_fixture.h"],
    speed = "none",
    deps = [
        ":host_fixture",
        "//testing/packs",
        "//tests/harness",
    ],
)

unit_test(
    name = "release_test",
    srcs = [
        "container_test.cc",
        "prefix_test.cc",
        "release_test.cc",
        "roots_test.cc",
    ],
    deps = [
        ":release_fixture",
        "//proto:cdi",
        "//proto:hosts",
        "//proto:transfer",
        "//proto:validation",
    ],
)

# With real module systems, and a real tool for images.
unit_test(
    name = "site_test",
    tags = ["all_only"],
    deps = [
        ":release_fixture",
        "//tests/harness:manual",
        "//tests/harness:module_systems",
    ],
)

unit_test(
    name = "program_test",
    srcs = [
        "doctor_test.cc",
        "fix_test.cc",
        "graft_test.cc",
    ],
    deps = [
        ":program_fixture",
        "//agent/host",
        "//proto:fix",
        "//tests/harness",
    ],
)

unit_test(
    name = "host_test",
    srcs = [
        "check_command_test.cc",
        "environment_test.cc",
        "into_test.cc",
        "sync_test.cc",
    ],
    deps = [
        ":host_fixture",
        "//agent/host",
        "//proto:probe",
        "//artifact",
        "//testing/packs",
    ],
)

unit_test(
    name = "with_server_test",
    srcs = [
        "daemon_test.cc",
        "fleet_member_test.cc",
        "manual_test.cc",
        "memory_test.cc",
    ],
    deps = [
        ":host_fixture",
        "//proto:channels",
        "//proto:coverage_report",
        "//proto:hosts",
        "//artifact",
        "//testing:ports",
        "//testing/faults",
        "//testing/packs",
        "//tests/harness",
        "//tests/harness:manual",
    ],
)

unit_test(
    name = "rights_test",
    tags = ["no-sandbox"],
    deps = [
        ":host_fixture",
        "//tests/harness",
    ],
)

[
    sh_test(
        name = test + "_on_hip6",
        size = "medium",
        srcs = ["//testing/simulation:on_hip6.sh"],
        args = ["$(location :%s)" % test],
        data = [":" + test],
        tags = ["all_only"],
    )
    for test in [
        "host_test",
        "with_server_test",
    ]
]

unit_test(
    name = "crash_test",
    size = "large",
    srcs = [
        "crash_test.cc",
        "fix_crash_test.cc",
    ],
    shard_count = 4,
    tags = ["sweep"],
    deps = [
        ":program_fixture",
        "//testing/faults",
    ],
)
