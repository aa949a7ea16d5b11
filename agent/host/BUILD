load("//tools/bazel:cc.bzl", "library", "package_library", "unit_test")

package(default_visibility = [
    "//agent:__subpackages__",
    "//bench:__subpackages__",
    "//cli:__subpackages__",
    "//tests:__subpackages__",
])

package_library(
    name = "host",
    exclude = ["test_base.h"],
    speed = "some",
    deps = [
        "//artifact/formats",
        "//base",
        "//gpu",
        "//kernels:headers",
        "//os",
        "//policy",
        "//proto:device",
        "//proto:resolution",
        "//proto:summary",
        "//proto:validation",
    ],
)

library(
    name = "test_base",
    testonly = True,
    hdrs = ["test_base.h"],
    deps = [
        ":host",
        "//testing:matchers",
        "//testing/simulation:simulated_host",
        "//testing/simulation:test_library",
    ],
)

unit_test(
    name = "host_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":host",
        ":test_base",
        "//testing/packs",
        "//testing/simulation:simulated_host",
        "//testing/simulation:test_library",
    ],
)

sh_test(
    name = "host_test_on_hip6",
    size = "medium",
    srcs = ["//testing/simulation:on_hip6.sh"],
    args = ["$(location :host_test)"],
    data = [":host_test"],
    tags = ["all_only"],
)
