load("//tools/bazel:unit_test.bzl", "unit_test")

cc_library(
    name = "core",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    copts = ["-O1"],
    visibility = ["//server:__subpackages__"],
    deps = [
        "//artifact:claims",
        "//artifact:limits",
        "//artifact:manifest",
        "//artifact:signature",
        "//base:address",
        "//base:compression",
        "//base:file",
        "//base:text",
        "//base:worker_pool",
        "//db",
        "//proto:admin",
        "//proto:channels",
        "//proto:coverage",
        "//proto:hosts",
        "//proto:pieces",
        "//store",
    ],
)

unit_test(
    name = "pieces_in_flight_test",
    deps = [":core"],
)
