package(
    default_testonly = True,
    default_visibility = ["//visibility:public"],
)

cc_library(
    name = "matchers",
    hdrs = ["matchers.h"],
    deps = [
        "//base:status",
        "@system//:gmock",
    ],
)

cc_library(
    name = "s3_server",
    srcs = ["s3_server.cc"],
    hdrs = ["s3_server.h"],
    copts = ["-O0"],
    deps = [
        ":ports",
        "//base:process",
        "@system//:curl",
    ],
)

cc_library(
    name = "ports",
    srcs = ["ports.cc"],
    hdrs = ["ports.h"],
    deps = ["//base:status"],
)

cc_library(
    name = "postgres_server",
    srcs = ["postgres_server.cc"],
    hdrs = ["postgres_server.h"],
    deps = [
        ":ports",
        "//base:process",
    ],
)

cc_library(
    name = "text_proto",
    hdrs = ["text_proto.h"],
    deps = [
        ":matchers",
        "@system//:protobuf",
    ],
)
