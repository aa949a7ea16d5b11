load("//tools/bazel:cc.bzl", "package_library", "unit_test")

package(default_visibility = ["//visibility:public"])

package_library(
    name = "os",
    deps = [
        "//base",
        "@system//:systemd",
    ],
)

unit_test(
    name = "os_test",
    srcs = glob(["*_test.cc"]),
    data = ["//testing:scripted_child"],
    deps = [
        ":os",
        "//testing:background_process",
    ],
)
