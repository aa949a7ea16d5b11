package(default_visibility = ["//artifact:__subpackages__"])

cc_library(
    name = "summary",
    srcs = [
        "check_pack.cc",
        "find_packs.cc",
        "libraries.cc",
        "pack.h",
        "parts.cc",
        "parts.h",
        "problems.cc",
        "requirement.cc",
        "summarize.cc",
    ],
    hdrs = [
        "libraries.h",
        "problems.h",
        "requirement.h",
        "summarize.h",
    ],
    deps = [
        "//artifact:paths",
        "//base:version",
        "//gpu:tables",
    ],
)
