load("//tools/bazel:unit_test.bzl", "unit_test")

unit_test(
    name = "inspect_test",
    deps = [
        "//artifact:signature",
        "//proto:key",
        "//testing/packs",
        "//tests/harness",
    ],
)
