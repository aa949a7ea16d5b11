load("//tools/bazel:unit_test.bzl", "unit_test")

cc_library(
    name = "suite",
    testonly = True,
    srcs = [
        "catalog_test.cc",
        "fleet_test.cc",
        "rollout_test.cc",
        "site.cc",
    ],
    hdrs = ["site.h"],
    copts = ["-O0"],
    deps = [
        "//server/core",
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
