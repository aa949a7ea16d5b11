load("//tools/bazel:cc.bzl", "library", "unit_test")

library(
    name = "support",
    testonly = True,
    srcs = [
        "http.cc",
        "made_up_fleet.cc",
    ],
    hdrs = [
        "http.h",
        "made_up_fleet.h",
    ],
    speed = "none",
    deps = [
        "//base",
        "//base:release",
        "//client",
        "//gpu",
        "//policy",
        "//proto:admin",
        "//proto:channels",
        "//proto:hosts",
        "//testing/packs",
        "//tests/harness",
        "@system//:curl",
    ],
)

unit_test(
    name = "http_test",
    deps = [
        ":support",
        "//server/web:routes",
    ],
)

unit_test(
    name = "browser_test",
    size = "large",
    srcs = [
        "browser.cc",
        "browser.h",
        "browser_test.cc",
    ],
    tags = ["all_only"],
    deps = [":support"],
)
