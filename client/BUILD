load("//tools/bazel:cc.bzl", "library", "package_library", "unit_test")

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
    deps = ["//base"],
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
        "//client/grpc",  # The transport.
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
    ],
)

unit_test(
    name = "client_test",
    srcs = glob(["*_test.cc"]),
    deps = [":client"],
)
