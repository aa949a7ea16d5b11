load("//tools/bazel:cc.bzl", "package_library", "unit_test")

package(default_visibility = [
    "//db:__subpackages__",
    "//server:__subpackages__",
])

package_library(
    name = "sql",
    deps = [
        "//base",
        "//os",
        "@system//:pq",
        "@system//:sqlite",
    ],
)

unit_test(
    name = "sql_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":sql",
        "//os",
    ],
)
