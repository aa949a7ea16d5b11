load("//tools/bazel:cc.bzl", "library", "program")

package(default_testonly = True)

library(
    name = "measure",
    srcs = ["measure.cc"],
    hdrs = ["measure.h"],
    speed = "none",
    deps = [
        "//base",
        "//cli",
        "//os",
    ],
)

program(
    name = "transfers",
    srcs = [
        "next_version.cc",
        "next_version.h",
        "transfers.cc",
        "file_server.cc",
        "file_server.h",
    ],
    speed = "none",
    deps = [
        ":measure",
        "//artifact/ingest",
        "//proto:manifest",
        "//proto:sync",
        "//proto:transfer",
        "//testing/simulation:simulated_host",
        "//testing/simulation:test_library",
        "//tests/client:relay",
        "//tests/harness",
    ],
)

program(
    name = "fleet",
    srcs = [
        "crowd.cc",
        "crowd.h",
        "fleet_load.cc",
        "load.cc",
        "load.h",
    ],
    speed = "some",
    deps = [
        ":measure",
        "//artifact",
        "//base",
        "//client",
        "//proto:channels",
        "//proto:coverage",
        "//proto:hosts",
        "//testing/packs",
        "//tests/fleet",
        "@system//:grpc",
    ],
)

program(
    name = "growth",
    srcs = ["growth.cc"],
    speed = "none",
    deps = [
        ":measure",
        "//testing/packs",
        "//tests/harness",
    ],
)
