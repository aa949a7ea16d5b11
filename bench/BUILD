package(default_testonly = True)

cc_library(
    name = "measure",
    srcs = ["measure.cc"],
    hdrs = ["measure.h"],
    copts = ["-O0"],
    deps = [
        "//base:process",
        "//base:text",
        "//cli:output",
        "@system//:re2",
    ],
)

cc_binary(
    name = "transfers",
    srcs = [
        "next_version.cc",
        "next_version.h",
        "transfers.cc",
        "web_server.cc",
        "web_server.h",
    ],
    copts = ["-O0"],
    deps = [
        ":measure",
        "//artifact:ingest",
        "//proto:manifest",
        "//proto:sync",
        "//testing/simulation:simulated_host",
        "//testing/simulation:test_library",
        "//tests/client:relay",
        "//tests/harness",
    ],
)

cc_binary(
    name = "fleet",
    srcs = [
        "fleet.cc",
        "load.cc",
        "load.h",
        "made_up_fleet.cc",
        "made_up_fleet.h",
    ],
    copts = ["-O1"],
    deps = [
        ":measure",
        "//artifact:cut",
        "//base:worker_pool",
        "//client:download",
        "//proto:channels",
        "//proto:coverage",
        "//proto:hosts",
        "//testing/packs",
        "//tests/harness",
        "@system//:grpc",
    ],
)

cc_binary(
    name = "growth",
    srcs = ["growth.cc"],
    copts = ["-O0"],
    deps = [
        ":measure",
        "//testing/packs",
        "//tests/harness",
    ],
)
