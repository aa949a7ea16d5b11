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
