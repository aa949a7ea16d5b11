load("//tools/bazel:cc.bzl", "library", "per_system", "program")
load("//tools/bazel:embed.bzl", "embed")

package(default_testonly = True)

exports_files(["on_hip6.sh"])

# The driver is loaded into the checker, which has no sanitizer's runtime.
PLAIN = ["-fno-sanitize=all"]

# Some that Debian 12's HIP knows. gfx1031 is left out, to need an override.
PROCESSORS = [
    "gfx900",
    "gfx906",
    "gfx908",
    "gfx90a",
    "gfx1010",
    "gfx1030",
]

LIBRARY_KERNELS = [
    "library_arguments.h",
    "library_binary.hip",
    "library_gemm.hip",
]

# <linux/kfd_ioctl.h> includes this name, which Debian 12 has under libdrm/.
genrule(
    name = "drm_header",
    outs = ["kernel/drm/drm.h"],
    cmd = "echo '#include <libdrm/drm.h>' >$@",
)

cc_library(
    name = "drm",
    hdrs = [":drm_header"],
    includes = ["kernel"],
)

cc_library(
    name = "headers",
    hdrs = ["host_layout.h"],
    textual_hdrs = LIBRARY_KERNELS,
)

cc_library(
    name = "twins",
    srcs = ["twins.cc"],
    hdrs = ["driver.h"],
    # Clang cannot call mingw's routines for half floats, so there the CPU converts them.
    copts = PLAIN + ["-fvisibility=hidden"] + per_system(windows = ["-mf16c"]),
    visibility = ["//testing/windows:__pkg__"],
    deps = [
        ":headers",
        "//kernels:headers",
    ],
)

filegroup(
    name = "library_sources",
    srcs = LIBRARY_KERNELS + [
        "library.cc",
        "//kernels:device_sources",
    ],
    visibility = ["//testing/windows:__pkg__"],
)

cc_binary(
    name = "driver.so",
    srcs = [
        "driver_kfd.cc",
        "driver_libc.cc",
        "driver_queue.cc",
    ],
    copts = PLAIN + ["-fvisibility=hidden"],
    # With its own C++ library, it does not choose one for the HIP under test.
    linkopts = [
        "-l:libstdc++.a",
        "-static-libgcc",
        "-Wl,--exclude-libs,ALL",
    ],
    linkshared = True,
    deps = [
        ":drm",
        ":twins",
    ],
)

embed(
    name = "driver_file",
    testonly = True,
    files = {":driver.so": "DriverFile"},
    namespace = "gfxdepot::simulation",
)

library(
    name = "simulated_host",
    srcs = ["simulated_host.cc"],
    hdrs = ["simulated_host.h"],
    speed = "some",
    data = ["//kernels:gfxdepot-gpucheck"],
    visibility = ["//visibility:public"],
    deps = [
        ":driver_file",
        ":headers",
        "//gpu",
        "//os",
    ],
)

# For the linter. build_library.sh compiles what is used.
cc_library(
    name = "library",
    srcs = ["library.cc"],
    deps = [
        ":headers",
        "//kernels:headers",
    ],
)

genrule(
    name = "build_library",
    srcs = [
        "build_library.sh",
        ":library_sources",
    ],
    outs = [
        "hip5.so",
        "hip6.so",
    ] + [name + ".hsaco" for name in PROCESSORS],
    cmd = "$(location build_library.sh) $(RULEDIR) " + " ".join(PROCESSORS),
)

embed(
    name = "library_files",
    testonly = True,
    files = dict([
        ("hip5.so", "LibraryForHip5"),
        ("hip6.so", "LibraryForHip6"),
    ] + [(name + ".hsaco", name.capitalize()) for name in PROCESSORS]),
    namespace = "gfxdepot::simulation",
)

library(
    name = "test_library",
    srcs = ["test_library.cc"],
    hdrs = ["test_library.h"],
    visibility = ["//visibility:public"],
    speed = "none",
    deps = [
        ":library_files",
        "//os",
    ],
)

program(
    name = "simulate",
    srcs = ["simulate.cc"],
    visibility = ["//visibility:public"],
    speed = "none",
    deps = [
        ":simulated_host",
        ":test_library",
    ],
)

sh_test(
    name = "packages_test",
    size = "small",
    srcs = ["//:tools/packages_test.sh"],
    args = ["build,simulation $(location build_library.sh) OUT gfx1030"],
    data = [
        "build_library.sh",
        ":library_sources",
        "//:tools/packages.txt",
    ],
)
