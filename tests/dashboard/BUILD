load("//tools/bazel:cc.bzl", "library", "unit_test")

library(
    name = "support",
    testonly = True,
    srcs = ["http.cc"],
    hdrs = [
        "http.h",
        "site.h",
    ],
    speed = "none",
    deps = [
        "//tests/fleet",
        "@system//:curl",
    ],
)

unit_test(
    name = "http_test",
    deps = [
        ":support",
        "//server/web",
    ],
)

unit_test(
    name = "download_test",
    deps = [
        ":support",
        "@system//:zip",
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
