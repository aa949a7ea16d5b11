load("//tools/bazel:cc.bzl", "unit_test")

# The whole product, on the real HIP runtime and simulated drivers.

unit_test(
    name = "simulated_fleet_test",
    size = "large",
    deps = [
        "//proto:channels",
        "//proto:hosts",
        "//proto:sync",
        "//testing/simulation:simulated_host",
        "//testing/simulation:test_library",
        "//tests/harness",
    ],
)

unit_test(
    name = "real_libraries_test",
    size = "enormous",
    srcs = [
        "real_libraries_test.cc",
        "real_programs_test.cc",
        "real_release_test.cc",
        "real_system.h",
    ],
    tags = ["manual"],
    deps = [
        "//proto:sync",
        "//proto:transfer",
        "//proto:validation",
        "//testing/packs",
        "//testing/simulation:simulated_host",
        "//tests/harness",
        "//tests/harness:module_systems",
    ],
)

unit_test(
    name = "old_system_test",
    tags = [
        "manual",
        "no-sandbox",
    ],
    deps = [
        "//testing/packs",
        "//testing/simulation:simulated_host",
        "//tests/harness",
    ],
)
