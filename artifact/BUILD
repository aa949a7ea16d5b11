load("//tools/bazel:cc.bzl", "library", "package_library", "unit_test")

package(default_visibility = [
    "//agent:__subpackages__",
    "//artifact:__subpackages__",
    "//bench:__subpackages__",
    "//cli:__subpackages__",
    "//client:__subpackages__",
    "//db:__subpackages__",
    "//policy:__subpackages__",
    "//server:__subpackages__",
    "//store:__subpackages__",
    "//tests:__subpackages__",
])

library(
    name = "limits",
    hdrs = ["limits.h"],
    deps = ["//base"],
)

library(
    name = "paths",
    srcs = ["paths.cc"],
    hdrs = ["paths.h"],
    deps = [
        ":limits",
        "//artifact/formats",
        "//base",
        "//os",
        "//proto:manifest",
    ],
)

package_library(
    name = "artifact",
    exclude = [
        "limits.h",
        "paths.cc",
        "paths.h",
        "test_base.h",
    ],
    deps = [
        ":limits",
        ":paths",
        "//artifact/formats",
        "//base",
        "//gpu",
        "//os",
        "//proto:manifest",
        "//proto:summary",
        "@system//:openssl",
    ],
)

unit_test(
    name = "artifact_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":artifact",
        ":test_base",
        "//artifact/formats",
        "//artifact/ingest",
        "//artifact/output",
        "//artifact/ingest/summary",
        "//base",
        "//os",
        "@system//:rapidcheck",
        "@system//:zip",
        "@system//:zlib",
    ],
)

library(
    name = "test_base",
    testonly = True,
    hdrs = ["test_base.h"],
    deps = [
        ":artifact",
        "//artifact/ingest",
        "//artifact/output",
        "//os",
        "//testing:matchers",
        "//testing/packs",
    ],
)
