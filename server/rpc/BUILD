load("//tools/bazel:cc.bzl", "package_library", "unit_test")

package(default_visibility = ["//server:__subpackages__"])

package_library(
    name = "rpc",
    speed = "some",
    deps = [
        ":standard_messages",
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
    ],
)

STANDARD_SERVICES = [
    "grpc/health/v1/health",
    "grpc/reflection/v1alpha/reflection",
]

genrule(
    name = "standard_generate",
    outs = [name + ending for name in STANDARD_SERVICES for ending in [".pb.cc", ".pb.h"]],
    cmd = "protoc -I/usr/share/grpc-proto --cpp_out=$(RULEDIR) " +
          " ".join([name + ".proto" for name in STANDARD_SERVICES]),
)

cc_library(
    name = "standard_messages",
    srcs = [name + ".pb.cc" for name in STANDARD_SERVICES],
    hdrs = [name + ".pb.h" for name in STANDARD_SERVICES],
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
