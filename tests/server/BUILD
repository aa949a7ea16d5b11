load("//tools/bazel:cc.bzl", "library", "unit_test")

package(default_testonly = True)

library(
    name = "builds",
    srcs = ["builds.cc"],
    hdrs = ["builds.h"],
    speed = "none",
    deps = [
        "//proto:artifacts",
        "//testing/packs",
        "//tests/harness",
    ],
)

library(
    name = "raw_call",
    srcs = ["raw_call.cc"],
    hdrs = ["raw_call.h"],
    speed = "none",
    deps = [
        "@system//:absl",
        "@system//:grpc",
    ],
)

unit_test(
    name = "server_test",
    srcs = [
        "access_test.cc",
        "load_test.cc",
        "serve_test.cc",
    ],
    deps = [
        ":builds",
        ":raw_call",
        "//base",
        "//proto:admin",
        "//proto:channels",
        "//proto:coverage",
        "//proto:hosts",
        "//proto:pieces",
        "//proto:transfer",
        "//proto:upkeep",
        "//testing:text_proto",
    ],
)

unit_test(
    name = "disk_fault_test",
    size = "large",
    shard_count = 2,
    tags = ["sweep"],
    deps = [
        ":builds",
        "//testing/faults",
    ],
)

unit_test(
    name = "replica_test",
    size = "large",
    srcs = [
        "engines.h",
        "replica_test.cc",
        "s3_proxy.cc",
        "s3_proxy.h",
        "surroundings_test.cc",
    ],
    tags = [
        "all_only",
        "no-sandbox",
    ],
    deps = [
        ":builds",
        ":raw_call",
        "//base",
        "//proto:channels",
        "//proto:upkeep",
        "//testing:nginx",
        "//testing:postgres_server",
        "//testing:s3_server",
        "//testing/simulation:simulated_host",
        "//testing/simulation:test_library",
        "//tests/client:relay",
        "@system//:httplib",
    ],
)
