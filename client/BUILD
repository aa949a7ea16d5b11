load("//tools/bazel:cc.bzl", "library", "package_library", "per_system", "unit_test")

package(default_visibility = [
    "//agent:__subpackages__",
    "//bench:__subpackages__",
    "//cli:__subpackages__",
    "//server/web:__pkg__",
    "//tests:__subpackages__",
])

library(
    name = "link",
    srcs = ["link.cc"],
    hdrs = ["link.h"],
    speed = "some",
    visibility = ["//client:__subpackages__"],
    deps = [
        "//base",
        "//os",
    ],
)

library(
    name = "local_server",
    hdrs = ["local_server.h"],
    visibility = ["//server:__subpackages__"],
)

package_library(
    name = "client",
    exclude = [
        "link.cc",
        "link.h",
        "local_server.h",
    ],
    deps = [
        ":link",
        ":local_server",
        "//artifact",
        "//artifact:limits",
        "//artifact/ingest",
        "//artifact/output",
        "//base",
        "//gpu",
        "//os",
        "//policy",
        "//proto:artifacts",
        "//proto:channels",
        "//proto:host_report",
        "//proto:hosts",
        "//proto:pieces",
        "//proto:resolution",
        "//proto:transfer",
    ] + per_system(
        # The transport. gRPC's library would double the time to build for Windows.
        linux = ["//client/grpc"],
        windows = ["//client/curl"],
    ),
)

unit_test(
    name = "client_test",
    srcs = glob(["*_test.cc"]),
    deps = [":client"],
)
