load("//tools/bazel:cc.bzl", "program")

# Writes the man pages and the shells' completions.
program(
    name = "write_reference",
    srcs = ["write_reference.cc"],
    speed = "none",
    visibility = ["//packaging:__pkg__"],
    deps = [
        "//base:release",
        "//cli",
        "//cli/admin",
        "//cli/host",
        "//cli/server",
    ],
)
