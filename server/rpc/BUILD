load("//tools/bazel:cc.bzl", "library", "package_library")

package(default_visibility = ["//server:__subpackages__"])

package_library(
    name = "rpc",
    speed = "some",
    deps = [
        ":health_descriptor",
        "//artifact:limits",
        "//base",
        "//os",
        "//proto:admin_grpc",
        "//proto:artifacts_grpc",
        "//proto:channels_grpc",
        "//proto:coverage_grpc",
        "//proto:hosts_grpc",
        "//proto:pieces_grpc",
        "//server/access",
        "//server/backend",
        "//server/fleet",
        "//server/publish",
        "//server/upkeep",
        "@system//:grpc",
        "@system//:grpc_reflection",
    ],
)

# gRPC's own health service comes with no descriptor, and without one grpcurl cannot call it.
genrule(
    name = "health_generate",
    outs = [
        "grpc/health/v1/health.pb.cc",
        "grpc/health/v1/health.pb.h",
    ],
    cmd = "protoc -I/usr/share/grpc-proto --cpp_out=$(RULEDIR) grpc/health/v1/health.proto",
)

cc_library(
    name = "health_descriptor",
    srcs = [":health_generate"],
    copts = [
        "-w",
        "-iquote$(GENDIR)/server/rpc",
    ],
    deps = ["@system//:protobuf"],
    alwayslink = True,
)
