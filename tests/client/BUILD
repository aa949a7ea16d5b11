load("//tools/bazel:cc.bzl", "library", "unit_test")
load("//tools/windows:defs.bzl", "wine_test")

library(
    name = "relay",
    testonly = True,
    srcs = ["relay.cc"],
    hdrs = ["relay.h"],
    visibility = [
        "//bench:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//base",
        "//os",
    ],
)

unit_test(
    name = "client_test",
    size = "large",
    srcs = [
        "admin_test.cc",
        "connection_test.cc",
        "fault_test.cc",
        "fixture.cc",
        "fixture.h",
        "https_site.cc",
        "https_site.h",
        "https_test.cc",
        "public_test.cc",
        "safety_test.cc",
        "transfer_test.cc",
    ],
    shard_count = 2,
    deps = [
        ":relay",
        "//artifact",
        "//artifact/ingest",
        "//client",
        "//db",
        "//proto:admin",
        "//proto:failure",
        "//proto:transfer",
        "//testing/packs",
        "//testing/simulation:test_library",
        "//tests/harness",
        "@system//:httplib",
    ],
)

# The same faults, for the transport of gfxdepot.exe.
wine_test(
    name = "client_test_for_windows",
    size = "large",
    args = ["--gtest_filter=" + ":".join([
        "*Faults.*",
        "Collection.Spares*",
        "Https.*",
        "Reaching.*",
    ]) + "-" + ":".join([
        # These are about Linux's modes and bytes.
        "Https.AFolderThatOthersCanWrite*",
        "Reaching.RefusesWordsThatAreNotUtf8",
    ])],
    data = ["//cli:windows"],
    env = {"TEST_THE_WINDOWS_CLIENT": "1"},
    program = ":client_test",
    shard_count = 2,
)
