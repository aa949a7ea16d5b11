load("//tools/bazel:unit_test.bzl", "unit_test")

package(default_visibility = [
    "//agent:__subpackages__",
    "//bench:__subpackages__",
    "//cli:__pkg__",
    "//tests:__subpackages__",
])

# Examining the host.

cc_library(
    name = "checker",
    srcs = [
        "checker_run.cc",
        "verdict.cc",
    ],
    hdrs = [
        "checker.h",
        "checker_run.h",
        "verdict.h",
    ],
    deps = [
        "//base:process",
        "//base:text",
        "//base:version",
        "//kernels:headers",
        "//proto:summary",
        "//proto:validation",
    ],
)

cc_library(
    name = "probe",
    srcs = [
        "probe.cc",
        "steering.cc",
    ],
    hdrs = [
        "probe.h",
        "steering.h",
    ],
    deps = [
        ":checker",
        "//gpu:sysfs",
        "//policy:resolve",
    ],
)

cc_library(
    name = "validate",
    srcs = ["validate.cc"],
    hdrs = ["validate.h"],
    deps = [
        ":checker",
        "//gpu:tables",
        "//proto:resolution",
    ],
)

unit_test(
    name = "gpu_test",
    deps = [
        ":probe",
        ":validate",
        "//testing/simulation:simulated_host",
        "//testing/simulation:test_library",
    ],
)

sh_test(
    name = "gpu_on_hip6_test",
    size = "medium",
    srcs = ["gpu_on_hip6_test.sh"],
    data = [":gpu_test"],
    tags = ["all_only"],
)

# Installing on it.
