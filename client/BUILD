package(default_visibility = [
    "//agent:__subpackages__",
    "//bench:__subpackages__",
    "//cli:__pkg__",
    "//tests:__subpackages__",
])

cc_library(
    name = "pause",
    hdrs = ["pause.h"],
    visibility = ["//visibility:private"],
    deps = ["@system//:absl"],
)

cc_library(
    name = "connection",
    srcs = [
        "connection.cc",
        "link.cc",
    ],
    hdrs = [
        "connection.h",
        "link.h",
    ],
    deps = [
        "//base:address",
        ":pause",
        "//base:status",
        "//base:text",
        "@system//:grpc",
        "@system//:protobuf",
        "@system//:re2",
    ],
)

cc_library(
    name = "token_file",
    srcs = ["token_file.cc"],
    hdrs = ["token_file.h"],
    deps = ["//base:saved_text"],
)

cc_library(
    name = "depot",
    hdrs = ["depot.h"],
    deps = [
        "//artifact:manifest",
        "//artifact:pieces",
        "//base:file",
        "//proto:host_report",
        "//proto:resolution",
    ],
)

cc_library(
    name = "download",
    srcs = ["download.cc"],
    hdrs = ["download.h"],
    deps = [
        ":connection",
        ":depot",
        "//base:compression",
        "//proto:artifacts",
        "//proto:pieces",
    ],
)

cc_library(
    name = "uploader",
    srcs = ["uploader.cc"],
    hdrs = ["uploader.h"],
    deps = [
        ":connection",
        ":depot",
        ":pause",
        "//base:compression",
        "//base:text",
        "//base:worker_pool",
        "//proto:artifacts",
        "//proto:pieces",
    ],
)

cc_library(
    name = "local_depot",
    srcs = ["local_depot.cc"],
    hdrs = ["local_depot.h"],
    deps = [
        ":depot",
        ":pause",
    ],
)

cc_library(
    name = "server_depot",
    srcs = ["server_depot.cc"],
    hdrs = ["server_depot.h"],
    deps = [
        ":download",
        ":token_file",
        "//base:message",
        "//proto:channels",
        "//proto:hosts",
    ],
)
