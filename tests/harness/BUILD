package(
    default_testonly = True,
    default_visibility = [
        "//bench:__subpackages__",
        "//tests:__subpackages__",
    ],
)

cc_library(
    name = "harness",
    srcs = [
        "program.cc",
        "test_server.cc",
    ],
    hdrs = [
        "program.h",
        "test_server.h",
    ],
    copts = ["-O0"],
    data = ["//cli:gfxdepot"],
    deps = [
        "//base:process",
        "//base:status",
        "//testing:matchers",
        "@system//:protobuf",
        "@system//:re2",
    ],
)
