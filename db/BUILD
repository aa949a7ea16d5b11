load("//tools/bazel:cc.bzl", "package_library", "unit_test")

package(default_visibility = [
    "//server:__subpackages__",
    "//tests:__subpackages__",
])

package_library(
    name = "db",
    speed = "some",
    deps = [
        "//base",
        "//db/sql",
        "//policy",
        "//policy/channel",
        "//proto:catalog",
        "//proto:fleet",
    ],
)

unit_test(
    name = "db_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":db",
        "//os",
        "//testing:text_proto",
    ],
)
