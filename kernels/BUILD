load("//tools/bazel:cc.bzl", "per_system", "unit_test")
load("//tools/windows:defs.bzl", "resources")

# The checker shares a process with the libraries under test, so it takes
# nothing from the rest of the project, and no sanitizer's runtime.
PLAIN = ["-fno-sanitize=all"]

# What libraries call in the checker, on their way to the real one.
WATCHED = [
    "fopen",
    "fopen64",
    "hipModuleGetFunction",
    "hipModuleLoad",
    "hipModuleLoadData",
]

filegroup(
    name = "device_sources",
    srcs = [
        "abi.h",
        "checks.hip",
        "device.h",
        "operands.h",
        "philox.h",
    ],
    visibility = ["//testing:__subpackages__"],
)

genrule(
    name = "compile_images",
    srcs = [
        "compile_images.sh",
        ":device_sources",
    ],
    outs = ["images.cc"],
    cmd = "$(location compile_images.sh) >$@",
)

cc_library(
    name = "checks",
    srcs = [
        "elements.cc",
        "images.cc",
        "products.cc",
        "references.cc",
    ],
    hdrs = [
        "elements.h",
        "products.h",
        "references.h",
        "targets.h",
    ],
    copts = PLAIN,
    deps = [":headers"],
)

cc_library(
    name = "headers",
    hdrs = [
        "abi.h",
        "operands.h",
        "philox.h",
        "protocol.h",
    ],
    textual_hdrs = ["checks.hip"],
    visibility = [
        "//agent:__subpackages__",
        "//testing:__subpackages__",
    ],
)

resources(
    name = "resources",
    description = "gfxdepot GPU check",
    manifest = "windows.manifest",
)

cc_binary(
    name = "gfxdepot-gpucheck",
    srcs = [
        "code_loading.cc",
        "code_loading.h",
        "gpucheck.cc",
        "hip.cc",
        "hip.h",
        "hipblaslt_checks.cc",
        "library_checks.cc",
        "library_checks.h",
        "report.cc",
        "report.h",
        "request.cc",
        "request.h",
        "rocblas_checks.cc",
        "system.h",
        "watch.cc",
        "watch.h",
    ] + per_system(
        linux = ["system_linux.cc"],
        windows = [
            "resources.o",
            "system_windows.cc",
        ],
    ),
    copts = PLAIN,
    linkopts = per_system(linux = [
        # Bazel puts --linkopt after these, so -fno-sanitize would lose.
        "-fno-sanitize-link-runtime",
        "-l:libstdc++.a",
        "-static-libgcc",
        "-Wl,--exclude-libs,ALL",
    ] + ["-Wl,--export-dynamic-symbol=" + name for name in WATCHED]),
    visibility = ["//visibility:public"],
    deps = [":checks"],
)

unit_test(
    name = "kernels_test",
    data = [":gfxdepot-gpucheck"],
    deps = [
        ":checks",
        "//gpu",
        "//os",
    ],
)

[
    sh_test(
        name = name,
        size = "small",
        srcs = ["abi_test.sh"],
        args = arguments.split(" "),
        data = [
            "abi.h",
            "abi_conformance.inc",
        ],
        tags = tags,
    )
    for name, arguments, tags in [
        ("abi_test", "- hip rocrand", []),
        ("abi_of_rocm6_test", "GFXDEPOT_DEBIAN_UNSTABLE hip rocblas hipblaslt rocrand", ["manual"]),
        ("abi_of_rocm7_test", "GFXDEPOT_DEBIAN_EXPERIMENTAL hip rocblas hipblaslt rocrand", ["manual"]),
    ]
]

sh_test(
    name = "packages_test",
    srcs = ["//:tools/packages_test.sh"],
    args = ["build $(location compile_images.sh)"],
    data = [
        "compile_images.sh",
        ":device_sources",
        "//:tools/packages.txt",
    ],
)
