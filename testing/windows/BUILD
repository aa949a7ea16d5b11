load("//tools/bazel:cc.bzl", "program")
load("//tools/windows:defs.bzl", "WINDOWS_TAGS", "for_windows")

package(default_testonly = True)

PROCESSORS = [
    "gfx1030",
    "gfx1100",
    "gfx1103",
]

cc_binary(
    name = "amdhip64_6.dll",
    srcs = ["hip.cc"],
    linkshared = True,
    tags = ["manual"],
    deps = [
        "//kernels:headers",
        "//testing/simulation:twins",
    ],
)

cc_binary(
    name = "program",
    srcs = ["program.cc"],
    copts = ["-O0"],
    linkopts = [
        "-lcrypt32",
        "-municode",
    ],
    tags = ["manual"],
)

program(
    name = "gfxdepot_with_faults",
    srcs = ["faults.cc"],
    linkopts = ["-Wl,--allow-multiple-definition"],
    tags = ["manual"],
    deps = [
        "//cli:main",
        "//cli/host",
    ],
)

for_windows(
    name = "programs",
    programs = {
        "built/amdhip64_6.dll": ":amdhip64_6.dll",
        "built/gfxdepot-gpucheck.exe": "//kernels:gfxdepot-gpucheck",
        "built/gfxdepot.exe": ":gfxdepot_with_faults",
        "built/program.exe": ":program",
    },
    visibility = ["//tests/windows:__pkg__"],
)

genrule(
    name = "libraries",
    srcs = [
        "build_libraries.sh",
        "built/amdhip64_6.dll",
        "//testing/simulation:library_sources",
        "//tools/windows:clang.cfg",
    ],
    outs = ["built/" + name for name in [
        "amd/rocblas.dll",
        "community/rocblas.dll",
        "cublas.dll",
        "ggml-hip.dll",
    ] + [name + ".hsaco" for name in PROCESSORS]],
    cmd = "$(location build_libraries.sh) $(RULEDIR)/built " + " ".join(PROCESSORS),
    tags = WINDOWS_TAGS,
    visibility = ["//tests/windows:__pkg__"],
)
