cc_library(
    name = "rpc",
    srcs = [
        "dispatcher.cc",
        "dispatcher.h",
        "reactors.cc",
        "reactors.h",
        "rpc_server.cc",
        "services.cc",
        "services.h",
    ],
    hdrs = ["rpc_server.h"],
    copts = ["-O1"],
    visibility = ["//server:__pkg__"],
    deps = [
        ":health_descriptor",
        "//base:log",
        "//proto:admin_grpc",
        "//proto:artifacts_grpc",
        "//proto:channels_grpc",
        "//proto:coverage_grpc",
        "//proto:hosts_grpc",
        "//proto:pieces_grpc",
        "//server/core",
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
