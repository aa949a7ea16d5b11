"""C++ code from .proto files, by the installed protoc."""

load(":cc.bzl", "library")

def proto_messages(name, deps = []):
    """The messages of NAME.proto, as the library NAME. `deps` are names of imported files."""
    native.filegroup(
        name = name + "_sources",
        srcs = [name + ".proto"] + [":%s_sources" % dep for dep in deps],
    )
    native.genrule(
        name = name + "_generate",
        srcs = [":%s_sources" % name],
        outs = [name + ".pb.cc", name + ".pb.h"],
        cmd = "protoc -I. --cpp_out=$(GENDIR) %s/%s.proto" % (native.package_name(), name),
    )
    library(
        name = name,
        srcs = [name + ".pb.cc"],
        hdrs = [name + ".pb.h"],
        copts = ["-w"],
        speed = "some",
        deps = [":" + dep for dep in deps],
    )
