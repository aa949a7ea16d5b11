load("//tools/bazel:cc.bzl", "library", "package_library", "unit_test")

package(default_visibility = ["//visibility:public"])

FOR_DOWNLOADS = [
    "authorities.h",
    "authorities_posix.cc",
    "work_folder.h",
    "work_folder_posix.cc",
]

package_library(
    name = "os",
    exclude = FOR_DOWNLOADS,
    deps = [
        "//base",
        "@system//:systemd",
    ],
)

library(
    name = "downloads",
    srcs = [name for name in FOR_DOWNLOADS if name.endswith(".cc")],
    hdrs = [name for name in FOR_DOWNLOADS if name.endswith(".h")],
    speed = "some",
    deps = [
        ":os",
        "//base",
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
