load("//tools/bazel:unit_test.bzl", "unit_test")

package(default_visibility = [
    "//bench:__subpackages__",
    "//cli:__pkg__",
    "//server:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "store",
    srcs = [
        "cached_store.cc",
        "cached_store.h",
        "folder_store.cc",
        "folder_store.h",
        "layout.cc",
        "layout.h",
        "open.cc",
        "s3_client.cc",
        "s3_client.h",
        "s3_store.cc",
        "s3_store.h",
    ],
    hdrs = [
        "open.h",
        "store.h",
    ],
    deps = [
        "//base:compression",
        "//base:file",
        "//base:worker_pool",
        "@system//:curl",
        "@system//:pugixml",
        "@system//:re2",
        "@system//:zlib",
    ],
)

cc_library(
    name = "contract",
    testonly = True,
    srcs = ["contract.cc"],
    hdrs = ["contract.h"],
    copts = ["-O0"],
    visibility = ["//visibility:private"],
    deps = [
        ":store",
        "//testing:matchers",
    ],
    alwayslink = True,
)

unit_test(
    name = "store_test",
    deps = [
        ":contract",
        "@system//:httplib",
    ],
)

unit_test(
    name = "s3_store_test",
    tags = ["all_only"],
    deps = [
        ":contract",
        "//testing:s3_server",
    ],
)
