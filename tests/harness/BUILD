load("//tools/bazel:cc.bzl", "library")

package(
    default_testonly = True,
    default_visibility = [
        "//bench:__subpackages__",
        "//tests:__subpackages__",
    ],
)

# Its users name the program that they run among their own data.
library(
    name = "program",
    srcs = ["program.cc"],
    hdrs = ["program.h"],
    speed = "none",
    deps = [
        "//base",
        "//os",
        "//testing:background_process",
        "//testing:matchers",
    ],
)

library(
    name = "harness",
    srcs = ["test_server.cc"],
    hdrs = ["test_server.h"],
    data = ["//cli:gfxdepot"],
    speed = "none",
    deps = [":program"],
)

library(
    name = "manual",
    hdrs = ["manual.h"],
    data = ["//:getting_started_pages"],
    deps = ["//os"],
)

library(
    name = "module_systems",
    hdrs = ["module_systems.h"],
    speed = "none",
    deps = ["//base"],
)
