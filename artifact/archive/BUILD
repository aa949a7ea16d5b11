package(default_visibility = ["//artifact:__pkg__"])

cc_library(
    name = "archive",
    srcs = [
        "archive.cc",
        "libarchive_reader.cc",
        "zip_reader.cc",
    ],
    hdrs = [
        "archive.h",
        "readers.h",
    ],
    deps = [
        "//artifact:pieces",
        "//artifact/formats:scan",
        "@system//:archive",
        "@system//:zip",
    ],
)
