package(default_visibility = ["//cli:__pkg__"])

cc_library(
    name = "certificate",
    srcs = ["certificate.cc"],
    hdrs = ["certificate.h"],
    deps = [
        "//base:saved_text",
        "//server/core",
        "@system//:openssl",
        "@system//:re2",
    ],
)

cc_library(
    name = "installation",
    srcs = [
        "copy.cc",
        "installation.cc",
    ],
    hdrs = [
        "copy.h",
        "installation.h",
    ],
    copts = ["-O1"],
    deps = [
        "//proto:upkeep",
        "//server/core",
    ],
)

cc_library(
    name = "server",
    srcs = ["server.cc"],
    hdrs = ["server.h"],
    copts = ["-O1"],
    deps = [
        ":installation",
        "//server/rpc",
        "//server/web",
    ],
)
