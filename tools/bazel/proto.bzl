"""C++ code from .proto files, by the installed protoc."""

load(":cc.bzl", "library")

def proto_messages(name, deps = []):
    """The messages of NAME.proto, as the library NAME. `deps` are names of imported files."""
    native.filegroup(
        name = name + "_sources",
        srcs = [name + ".proto"] + [":%s_sources" % dep for dep in deps],
    )
    _generate(name, name, "pb", "--cpp_out=$(GENDIR)")
    library(
        name = name,
        srcs = [name + ".pb.cc"],
        hdrs = [name + ".pb.h"],
        copts = ["-w"],
        speed = "some",
        deps = [":" + dep for dep in deps],
    )

def proto_service(name, deps = []):
    """As proto_messages, plus the stubs as NAME_grpc, which alone brings in gRPC's headers."""
    proto_messages(name, deps)
    _generate(
        name + "_grpc",
        name,
        "grpc.pb",
        "--grpc_out=$(GENDIR) --plugin=protoc-gen-grpc=/usr/bin/grpc_cpp_plugin",
    )
    library(
        name = name + "_grpc",
        srcs = [name + ".grpc.pb.cc"],
        hdrs = [name + ".grpc.pb.h"],
        copts = ["-w"],
        speed = "some",
        deps = [":" + name, "@system//:grpc"],
    )

def _generate(name, proto, infix, options):
    native.genrule(
        name = name + "_generate",
        srcs = [":%s_sources" % proto],
        outs = ["%s.%s.%s" % (proto, infix, ending) for ending in ["cc", "h"]],
        cmd = "protoc -I. %s %s/%s.proto" % (options, native.package_name(), proto),
    )
