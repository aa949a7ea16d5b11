load("//tools/bazel:unit_test.bzl", "unit_test")

cc_library(
    name = "relay",
    testonly = True,
    srcs = ["relay.cc"],
    hdrs = ["relay.h"],
    visibility = [
        "//bench:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = ["//base:status"],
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
        "transfer_test.cc",
    ],
    shard_count = 2,
    deps = [
        ":relay",
        "//artifact:ingest",
        "//artifact:signature",
        "//cli:server_flags",
        "//client:server_depot",
        "//client:uploader",
        "//proto:admin",
        "//proto:failure",
        "//proto:transfer",
        "//testing/simulation:test_library",
        "//tests/harness",
    ],
)
