load("//tools/bazel:unit_test.bzl", "unit_test")

cc_library(
    name = "sql",
    srcs = [
        "database.cc",
        "postgres_connection.cc",
        "sqlite_connection.cc",
    ],
    hdrs = [
        "connection.h",
        "database.h",
    ],
    visibility = ["//db:__pkg__"],
    deps = [
        "//base:status",
        "@system//:pq",
        "@system//:sqlite",
    ],
)

unit_test(
    name = "database_test",
    deps = [
        ":sql",
        "//base:file",
    ],
)
