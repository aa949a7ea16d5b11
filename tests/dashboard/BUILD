load("//tools/bazel:unit_test.bzl", "unit_test")

cc_library(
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
    copts = ["-O0"],
    deps = [
        "//base:message",
        "//base:release",
        "//client:connection",
        "//gpu:identify",
        "//policy:resolve",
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
