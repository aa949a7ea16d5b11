load("//tools/bazel:cc.bzl", "library", "program", "unit_test")

package(default_testonly = True)

library(
    name = "parsers",
    srcs = ["parsers.cc"],
    hdrs = ["parsers.h"],
    deps = [
        "//artifact",
        "//artifact/ingest/summary",
        "//gpu",
    ],
)

library(
    name = "entry_point",
    srcs = ["fuzzer.cc"],
    deps = [":parsers"],
    alwayslink = True,
)

# `./dev fuzz` builds this, with --config=fuzz.
program(
    name = "fuzzer",
    linkopts = ["-fsanitize=fuzzer"],
    tags = ["manual"],
    deps = [":entry_point"],
)

unit_test(
    name = "parsers_test",
    data = glob(["inputs/**"]),
    deps = [
        ":parsers",
        "//artifact/ingest",
        "//artifact/output",
        "//testing/packs",
    ],
)
