load("//tools/bazel:cc.bzl", "package_library", "per_system", "sources", "unit_test")
load("//tools/windows:defs.bzl", "for_windows", "wine_test")

package(default_visibility = ["//visibility:public"])

package_library(
    name = "os",
    deps = ["//base"] + per_system(
        linux = ["@system//:systemd"],
        windows = ["@system//:win32"],
    ),
)

unit_test(
    name = "os_test",
    srcs = sources(["*_test.cc"]),
    data = ["//testing:scripted_child"],
    deps = [":os"] + per_system(linux = ["//testing:background_process"]),
)

for_windows(
    name = "tests_for_windows",
    testonly = True,
    programs = {"windows/os_test.exe": ":os_test"},
)

wine_test(
    name = "os_test_under_wine",
    size = "medium",
    data = ["//testing:scripted_child_for_windows"],
    program = "windows/os_test.exe",
)
