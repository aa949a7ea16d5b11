load("//tools/bazel:cc.bzl", "library", "unit_test")

package(default_visibility = [
    "//bench:__subpackages__",
    "//cli/server:__pkg__",
    "//server:__subpackages__",
    "//tests:__subpackages__",
])

library(
    name = "store",
    srcs = [
        "cached_store.cc",
        "folder_store.cc",
        "layout.cc",
        "layout.h",
        "open.cc",
        "s3_client.cc",
        "s3_settings.cc",
        "s3_store.cc",
    ],
    hdrs = [
        "open.h",
        "s3_client.h",
        "s3_settings.h",
        "store.h",
    ],
    deps = [
        "//base",
        "//os",
        "@system//:curl",
        "@system//:pugixml",
        "@system//:re2",
        "@system//:zlib",
    ],
)

library(
    name = "contract",
    testonly = True,
    srcs = ["contract.cc"],
    hdrs = ["contract.h"],
    speed = "none",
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
