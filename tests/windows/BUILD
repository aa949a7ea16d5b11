load("//tools/bazel:cc.bzl", "program")
load("//tools/windows:defs.bzl", "wine_test")

package(default_testonly = True)

# It runs on Linux, and starts gfxdepot.exe under Wine.
program(
    name = "tests",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    speed = "none",
    deps = [
        "//proto:failure",
        "//proto:fix",
        "//proto:probe",
        "//testing/packs",
        "//testing/simulation:test_library",
        "//tests/client:relay",
        "//tests/harness",
        "//tests/harness:manual",
        "@system//:gmock_main",
    ],
)

wine_test(
    name = "windows_test",
    size = "large",
    data = [
        "//cli:windows",
        "//testing/windows:libraries",
        "//testing/windows:programs",
    ],
    program = ":tests",
    shard_count = 2,
)
