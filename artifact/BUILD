load("//tools/bazel:unit_test.bzl", "unit_test")

package(default_visibility = [":users"])

package_group(
    name = "users",
    packages = [
        "//agent/...",
        "//artifact/...",
        "//bench/...",
        "//cli/...",
        "//client/...",
        "//db/...",
        "//policy/...",
        "//server/...",
        "//store/...",
        "//tests/...",
    ],
)

cc_library(
    name = "pieces",
    hdrs = ["pieces.h"],
    deps = ["//base:digest"],
)

cc_library(
    name = "limits",
    hdrs = ["limits.h"],
    deps = ["//base:status"],
)

cc_library(
    name = "paths",
    srcs = ["paths.cc"],
    hdrs = ["paths.h"],
    visibility = ["//artifact:__subpackages__"],
    deps = [
        ":limits",
        "//artifact/formats:names",
        "//base:text",
        "//proto:manifest",
    ],
)

cc_library(
    name = "scratch",
    srcs = ["scratch.cc"],
    hdrs = ["scratch.h"],
    visibility = ["//artifact:__subpackages__"],
    deps = [
        "//base:compression",
        "//base:file",
        "//base:worker_pool",
    ],
)

cc_library(
    name = "splitter",
    srcs = ["splitter.cc"],
    hdrs = ["splitter.h"],
    visibility = ["//artifact:__subpackages__"],
    deps = [
        "//artifact/formats:scan",
        "//base:compression",
    ],
)

cc_library(
    name = "piece_spool",
    srcs = ["piece_spool.cc"],
    hdrs = ["piece_spool.h"],
    deps = [
        ":pieces",
        ":scratch",
    ],
)

cc_library(
    name = "manifest",
    srcs = ["manifest.cc"],
    hdrs = ["manifest.h"],
    deps = [
        ":pieces",
        ":splitter",
        "//artifact/summary",
        "//base:message",
    ],
)

cc_library(
    name = "ingest",
    srcs = [
        "collector.cc",
        "collector.h",
        "ingest.cc",
    ],
    hdrs = ["ingest.h"],
    deps = [
        ":manifest",
        ":scratch",
        "//artifact/archive",
    ],
)

cc_library(
    name = "claims",
    srcs = ["claims.cc"],
    hdrs = ["claims.h"],
    deps = [
        ":cut",
        ":scratch",
    ],
)

cc_library(
    name = "cut",
    srcs = ["cut.cc"],
    hdrs = ["cut.h"],
    deps = [":manifest"],
)

cc_library(
    name = "tree",
    srcs = [
        "tree.cc",
        "tree_check.cc",
        "tree_check.h",
    ],
    hdrs = ["tree.h"],
    deps = [
        ":cut",
        ":scratch",
    ],
)

cc_library(
    name = "zip_export",
    srcs = ["zip_export.cc"],
    hdrs = ["zip_export.h"],
    deps = [
        ":tree",
        "@system//:zip",
    ],
)

cc_library(
    name = "signature",
    srcs = ["signature.cc"],
    hdrs = ["signature.h"],
    deps = [
        "//base:saved_text",
        "//proto:summary",
        "@system//:openssl",
    ],
)

cc_library(
    name = "installed",
    srcs = ["installed.cc"],
    hdrs = ["installed.h"],
    deps = [
        "//artifact/formats:scan",
        "//artifact/summary",
    ],
)

cc_library(
    name = "export_file",
    srcs = ["export_file.cc"],
    hdrs = ["export_file.h"],
    deps = [
        ":manifest",
        ":scratch",
        ":signature",
    ],
)

unit_test(
    name = "artifact_test",
    srcs = glob(["*_test.cc"]) + ["test_base.h"],
    deps = [
        ":claims",
        ":export_file",
        ":ingest",
        ":installed",
        ":piece_spool",
        ":zip_export",
        "//testing/packs",
        "@system//:rapidcheck",
    ],
)
