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
