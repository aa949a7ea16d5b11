load("//tools/bazel:cc.bzl", "library", "package_library", "program", "unit_test")

package(default_visibility = [
    "//bench:__subpackages__",
    "//cli:__subpackages__",
    "//tests:__subpackages__",
    "//tools:__subpackages__",
])

package_library(
    name = "cli",
    exclude = ["main.cc"],
    speed = "some",
    deps = [
        "//artifact/ingest",
        "//base",
        "//base:release",
        "//client",
        "//client/https",
        "//os",
        "//policy",
        "//proto:failure",
        "//proto:resolution",
        "//proto:summary",
    ],
)

unit_test(
    name = "cli_test",
    srcs = glob(["*_test.cc"]),
    deps = [":cli"],
)

# The program looks for the checker beside itself.
genrule(
    name = "checker",
    srcs = ["//kernels:gfxdepot-gpucheck"],
    outs = ["gfxdepot-gpucheck"],
    cmd = "cp $< $@",
    executable = True,
    visibility = ["//visibility:public"],
)

library(
    name = "main",
    srcs = ["main.cc"],
    speed = "some",
    deps = [":cli"],
)

# Every command but the server's own.
program(
    name = "gfxdepot-host",
    data = [":checker"],
    visibility = ["//visibility:public"],
    deps = [
        ":main",
        "//cli/admin",
        "//cli/host",
    ],
)

program(
    name = "gfxdepot",
    data = [":checker"],
    visibility = ["//visibility:public"],
    deps = [
        ":main",
        "//cli/admin",
        "//cli/host",
        "//cli/server",
    ],
)
