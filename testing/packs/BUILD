package(
    default_testonly = True,
    default_visibility = ["//visibility:public"],
)

cc_library(
    name = "packs",
    srcs = [
        "archive.cc",
        "library.cc",
        "tensile.cc",
    ],
    hdrs = [
        "archive.h",
        "library.h",
        "tensile.h",
    ],
    copts = [
        "-O0",
        "-DMSGPACK_NO_BOOST",
    ],
    deps = [
        "//base:compression",
        "//base:process",
        "@system//:archive",
        "@system//:zlib",
    ],
)
