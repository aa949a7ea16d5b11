package(default_visibility = ["//artifact:__subpackages__"])

cc_library(
    name = "bytes",
    srcs = [
        "bytes.cc",
        "decompressor.cc",
    ],
    hdrs = [
        "bytes.h",
        "decompressor.h",
    ],
    copts = ["-DZLIB_CONST"],
    deps = [
        "//artifact:limits",
        "//base:file",
        "//base:text",
        "//base:worker_pool",
        "@system//:lzma",
        "@system//:zlib",
        "@system//:zstd",
    ],
)

cc_library(
    name = "names",
    srcs = ["names.cc"],
    hdrs = ["names.h"],
    deps = ["//gpu:target"],
)

cc_library(
    name = "scan",
    srcs = [
        "bundle.cc",
        "code_object.cc",
        "elf.cc",
        "host_binary.h",
        "kpack.cc",
        "kpack.h",
        "message_pack.cc",
        "pe.cc",
        "scan.cc",
        "tensile.cc",
        "tensile.h",
    ],
    hdrs = [
        "bundle.h",
        "code_object.h",
        "message_pack.h",
        "scan.h",
    ],
    copts = ["-DMSGPACK_NO_BOOST"],
    deps = [
        ":bytes",
        ":names",
        "//base:message",
        "//base:version",
        "//gpu:tables",
        "//proto:manifest",
    ],
)
