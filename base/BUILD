load("//tools/bazel:unit_test.bzl", "unit_test")

package(default_visibility = ["//visibility:public"])

cc_library(
    name = "address",
    srcs = ["address.cc"],
    hdrs = ["address.h"],
    deps = [
        "@system//:absl",
        "@system//:re2",
    ],
)

cc_library(
    name = "compression",
    srcs = ["compression.cc"],
    hdrs = ["compression.h"],
    deps = [
        ":digest",
        ":status",
        "@system//:zstd",
    ],
)

cc_library(
    name = "digest",
    srcs = ["digest.cc"],
    hdrs = ["digest.h"],
    deps = [
        "@system//:absl",
        "@system//:openssl",
    ],
)

cc_library(
    name = "file",
    srcs = ["file.cc"],
    hdrs = ["file.h"],
    deps = [
        ":digest",
        ":status",
    ],
)

cc_library(
    name = "log",
    srcs = ["log.cc"],
    hdrs = ["log.h"],
    deps = [
        ":text",
        "@system//:spdlog",
    ],
)

cc_library(
    name = "process",
    srcs = ["process.cc"],
    hdrs = ["process.h"],
    deps = [
        ":file",
        ":status",
    ],
)

# ./dev passes the commit as --embed_label.
genrule(
    name = "release_source",
    srcs = ["//:VERSION"],
    outs = ["release.cc"],
    cmd = """cat >$@ <<END
#include "base/release.h"
const char* gfxdepot::ReleaseVersion() { return "$$(cat $<)"; }
const char* gfxdepot::ReleaseCommit() { return "$$(sed -n 's/^BUILD_EMBED_LABEL *//p' bazel-out/stable-status.txt)"; }
END""",
    stamp = True,
)

cc_library(
    name = "release",
    srcs = ["release.cc"],
    hdrs = ["release.h"],
)

cc_library(
    name = "saved_text",
    srcs = ["saved_text.cc"],
    hdrs = ["saved_text.h"],
    deps = [":file"],
)

cc_library(
    name = "shell",
    hdrs = ["shell.h"],
    deps = ["@system//:absl"],
)

cc_library(
    name = "status",
    srcs = ["status.cc"],
    hdrs = ["status.h"],
    deps = [
        "@system//:absl",
    ],
)

cc_library(
    name = "text",
    srcs = ["text.cc"],
    hdrs = ["text.h"],
    deps = [
        "@system//:absl",
        "@system//:protobuf",
        "@system//:re2",
    ],
)

cc_library(
    name = "version",
    srcs = ["version.cc"],
    hdrs = ["version.h"],
    deps = [
        "@system//:absl",
    ],
)

cc_library(
    name = "worker_pool",
    srcs = ["worker_pool.cc"],
    hdrs = ["worker_pool.h"],
    deps = [
        "@system//:absl",
    ],
)

unit_test(
    name = "base_test",
    deps = [
        ":compression",
        ":file",
        ":text",
        ":version",
        ":worker_pool",
    ],
)

unit_test(
    name = "process_test",
    deps = [":process"],
)

cc_library(
    name = "message",
    hdrs = ["message.h"],
    deps = [
        "@system//:absl",
        "@system//:protobuf",
    ],
)
