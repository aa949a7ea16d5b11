load("//tools/bazel:cc.bzl", "library", "unit_test")

package(default_testonly = True)

# It is preloaded into programs that have no sanitizer runtime, too.
UNCHECKED = [
    "-U_FORTIFY_SOURCE",
    "-fno-sanitize=all",
]

cc_library(
    name = "durable_image",
    srcs = ["durable_image.cc"],
    hdrs = [
        "control.h",
        "durable_image.h",
    ],
    copts = UNCHECKED,
)

cc_binary(
    name = "liblayer.so",
    srcs = ["layer.cc"],
    copts = UNCHECKED,
    linkshared = True,
    deps = [":durable_image"],
)

library(
    name = "faults",
    srcs = ["sweep.cc"],
    hdrs = ["sweep.h"],
    speed = "none",
    data = [":liblayer.so"],
    visibility = ["//visibility:public"],
    deps = [
        ":durable_image",
        "//base",
        "//os",
        "@system//:gmock",
    ],
)

unit_test(
    name = "sweep_test",
    deps = [
        ":faults",
        "//os",
    ],
)
