load("//tools/bazel:cc.bzl", "package_library")

package(default_visibility = [
    "//agent:__subpackages__",
    "//artifact:__subpackages__",
])

package_library(
    name = "formats",
    copts = [
        "-DMSGPACK_NO_BOOST",
        "-DZLIB_CONST",
    ],
    deps = [
        "//artifact:limits",
        "//base",
        "//gpu",
        "//os",
        "//proto:manifest",
        "@system//:lzma",
        "@system//:zlib",
        "@system//:zstd",
    ],
)
