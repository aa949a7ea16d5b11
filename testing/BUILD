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
        "//base:process",
        "@system//:curl",
    ],
)
