load("//tools/bazel:unit_test.bzl", "unit_test")

package(default_visibility = [
    "//agent:__subpackages__",
    "//bench:__subpackages__",
    "//cli:__subpackages__",
    "//client:__subpackages__",
    "//db:__subpackages__",
    "//policy:__subpackages__",
    "//server:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "resolve",
    srcs = [
        "build.cc",
        "explain.cc",
        "explain.h",
        "plan.cc",
        "plan.h",
        "resolve.cc",
    ],
    hdrs = [
        "build.h",
        "resolve.h",
    ],
    deps = [
        "//base:version",
        "//gpu:tables",
        "//proto:resolution",
    ],
)

cc_library(
    name = "fleet",
    srcs = [
        "coverage.cc",
        "fleet.cc",
        "impact.cc",
        "supply.cc",
        "supply.h",
        "targets.cc",
    ],
    hdrs = ["fleet.h"],
    deps = [
        ":resolve",
        "//proto:coverage_report",
        "//proto:fleet",
    ],
)

unit_test(
    name = "decisions_test",
    srcs = [
        "fleet_test.cc",
        "resolve_property_test.cc",
        "resolve_test.cc",
        "test_offers.h",
    ],
    env = {"RC_PARAMS": "seed=1 max_success=500"},
    deps = [
        ":fleet",
        "@system//:rapidcheck",
    ],
)

cc_library(
    name = "test_offers",
    testonly = True,
    hdrs = ["test_offers.h"],
    deps = [":resolve"],
)
