load("//tools/bazel:cc.bzl", "library", "package_library", "unit_test")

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

package_library(
    name = "policy",
    exclude = ["test_offers.h"],
    deps = [
        "//base",
        "//gpu",
        "//proto:catalog",
        "//proto:coverage_report",
        "//proto:device",
        "//proto:fleet",
        "//proto:host_report",
        "//proto:resolution",
        "//proto:summary",
        "//proto:validation",
    ],
)

unit_test(
    name = "policy_test",
    srcs = glob(["*_test.cc"]),
    env = {"RC_PARAMS": "seed=1 max_success=500"},
    deps = [
        ":policy",
        ":test_offers",
        "//testing:text_proto",
        "@system//:rapidcheck",
    ],
)

library(
    name = "test_offers",
    testonly = True,
    hdrs = ["test_offers.h"],
    deps = [":policy"],
)
