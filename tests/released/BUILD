load("//tools/bazel:cc.bzl", "library", "unit_test")

package(default_testonly = True)

library(
    name = "released",
    srcs = ["released.cc"],
    hdrs = ["released.h"],
    data = glob(["*.tar.xz"]),
    speed = "none",
    deps = [
        "//os",
        "//testing/packs",
        "//tests/harness",
    ],
)

unit_test(
    name = "released_test",
    srcs = [
        "released_test.cc",
        "rollouts_test.cc",
    ],
    deps = [
        ":released",
        "//agent/root",
        "//artifact",
        "//artifact/output",
        "//proto:manifest",
        "//proto:sync",
        "//proto:transfer",
        "//testing/simulation:simulated_host",
    ],
)

unit_test(
    name = "postgres_dump_test",
    tags = [
        "all_only",
        "no-sandbox",
    ],
    deps = [
        ":released",
        "//testing:postgres_server",
    ],
)
