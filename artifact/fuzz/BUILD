load("//tools/bazel:unit_test.bzl", "unit_test")

package(default_testonly = True)

cc_library(
    name = "parsers",
    srcs = ["parsers.cc"],
    hdrs = ["parsers.h"],
    deps = [
        "//artifact:cut",
        "//gpu:identify",
    ],
)

cc_library(
    name = "entry_point",
    srcs = ["fuzzer.cc"],
    deps = [":parsers"],
    alwayslink = True,
)

# `./dev fuzz` builds this, with --config=fuzz.
cc_binary(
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
        "//artifact:ingest",
        "//testing/packs",
    ],
)
