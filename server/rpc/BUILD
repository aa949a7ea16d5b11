load("//tools/bazel:cc.bzl", "package_library", "unit_test")

package(default_visibility = ["//server:__subpackages__"])

package_library(
    name = "rpc",
    speed = "some",
    deps = [
        ":health_messages",
        "//artifact:limits",
        "//base",
        "//os",
        "//proto:admin",
        "//proto:artifacts",
        "//proto:channels",
        "//proto:coverage",
        "//proto:hosts",
        "//proto:pieces",
        "//server/access",
        "//server/backend",
        "//server/fleet",
        "//server/publish",
        "//server/upkeep",
        "@system//:grpc",
        "@system//:grpc_reflection",
    ],
)

genrule(
    name = "health_generate",
    outs = [
        "grpc/health/v1/health.pb.cc",
        "grpc/health/v1/health.pb.h",
    ],
    cmd = "protoc -I/usr/share/grpc-proto --cpp_out=$(RULEDIR) grpc/health/v1/health.proto",
)

cc_library(
    name = "health_messages",
    srcs = ["grpc/health/v1/health.pb.cc"],
    hdrs = ["grpc/health/v1/health.pb.h"],
    copts = [
        "-w",
        "-iquote$(GENDIR)/server/rpc",
    ],
    deps = ["@system//:protobuf"],
)

unit_test(
    name = "rpc_test",
    srcs = glob(["*_test.cc"]),
    deps = [":rpc"],
)
