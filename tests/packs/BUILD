load("//tools/bazel:cc.bzl", "unit_test")

unit_test(
    name = "inspect_test",
    deps = [
        "//artifact",
        "//proto:key",
        "//testing/packs",
        "//tests/harness",
    ],
)
