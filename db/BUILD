cc_library(
    name = "db",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    copts = ["-O1"],
    visibility = ["//server:__subpackages__"],
    deps = [
        "//db/sql",
        "//policy/channel",
    ],
)
