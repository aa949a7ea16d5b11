load("@windows_libraries//:prefix.bzl", "PREFIX")
load(":toolchain.bzl", "toolchain_config")

package(default_visibility = ["//visibility:public"])

exports_files([
    "clang.cfg",
    "program.rc",
    "wine",
    "with_wine.sh",
])

filegroup(
    name = "inputs",
    srcs = [
        "clang.cfg",
        "@windows_libraries//:sources.txt",
    ],
    tags = ["manual"],
)

toolchain_config(
    name = "config",
    options = "clang.cfg",
    prefix = PREFIX,
    tags = ["manual"],
)

cc_toolchain(
    name = "mingw",
    all_files = ":inputs",
    compiler_files = ":inputs",
    dwp_files = ":inputs",
    linker_files = ":inputs",
    objcopy_files = ":inputs",
    strip_files = ":inputs",
    tags = ["manual"],
    toolchain_config = ":config",
)

cc_toolchain_suite(
    name = "suite",
    tags = ["manual"],
    toolchains = {"x64_mingw": ":mingw"},
)
