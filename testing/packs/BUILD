load("//tools/bazel:cc.bzl", "library")

package(
    default_testonly = True,
    default_visibility = ["//visibility:public"],
)

library(
    name = "packs",
    srcs = [
        "archive_writer.cc",
        "library_writer.cc",
        "tensile_writer.cc",
    ],
    hdrs = [
        "archive_writer.h",
        "library_writer.h",
        "tensile_writer.h",
    ],
    copts = ["-DMSGPACK_NO_BOOST"],
    speed = "none",
    deps = [
        "//base",
        "//os",
        "@system//:archive",
        "@system//:zlib",
    ],
)
