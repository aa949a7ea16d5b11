load("//tools/bazel:cc.bzl", "library", "package_library", "per_system", "program", "unit_test")
load("//tools/windows:defs.bzl", "for_windows", "resources")

package(default_visibility = [
    "//bench:__subpackages__",
    "//cli:__subpackages__",
    "//testing/windows:__pkg__",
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

resources(
    name = "resources",
    description = "gfxdepot",
    manifest = "windows.manifest",
)

for_windows(
    name = "windows",
    programs = {
        "for-windows/gfxdepot.exe": ":gfxdepot-host",
        "for-windows/gfxdepot-gpucheck.exe": "//kernels:gfxdepot-gpucheck",
    },
)

# Every command but the server's own.
program(
    name = "gfxdepot-host",
    srcs = per_system(windows = ["resources.o"]),
    data = per_system(linux = [":checker"]),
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
