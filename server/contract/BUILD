load("//tools/bazel:cc.bzl", "library", "unit_test")

library(
    name = "suite",
    testonly = True,
    srcs = [
        "catalog_test.cc",
        "collection_test.cc",
        "hosts_test.cc",
        "identity_test.cc",
        "model_test.cc",
        "rollout_test.cc",
        "roots_test.cc",
        "standing_test.cc",
        "deployment.cc",
        "test_host.cc",
    ],
    hdrs = [
        "deployment.h",
        "test_host.h",
    ],
    speed = "none",
    deps = [
        "//server/fleet",
        "//server/publish",
        "//server/upkeep",
        "//testing:text_proto",
    ],
    alwayslink = True,
)

unit_test(
    name = "sqlite_test",
    srcs = ["on_sqlite.cc"],
    deps = [":suite"],
)

unit_test(
    name = "postgres_test",
    srcs = ["on_postgres.cc"],
    tags = [
        "all_only",
        "no-sandbox",
    ],
    deps = [
        ":suite",
        "//testing:postgres_server",
    ],
)
