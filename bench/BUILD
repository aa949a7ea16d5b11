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

library(
    name = "crowd",
    srcs = [
        "crowd.cc",
        "load.cc",
    ],
    hdrs = [
        "crowd.h",
        "load.h",
    ],
    speed = "some",
    deps = [
        ":measure",
        "//base",
        "//os",
        "//policy",
        "//proto:artifacts",
        "//proto:hosts",
        "//testing/packs",
        "//tests/fleet",
        "@system//:grpc",
    ],
)

program(
    name = "rollout",
    srcs = ["rollout.cc"],
    deps = [
        ":crowd",
        ":measure",
        "//base",
        "//proto:channels",
        "//tests/fleet",
    ],
)

program(
    name = "fleet",
    srcs = ["fleet_load.cc"],
    deps = [
        ":crowd",
        ":measure",
        "//artifact",
        "//base",
        "//client",
        "//proto:channels",
        "//proto:coverage",
        "//tests/fleet",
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
