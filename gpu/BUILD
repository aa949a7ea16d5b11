load("//tools/bazel:embed.bzl", "embed")
load("//tools/bazel:unit_test.bzl", "unit_test")

package(default_visibility = [
    "//agent:__subpackages__",
    "//artifact:__subpackages__",
    "//bench:__subpackages__",
    "//cli:__subpackages__",
    "//client:__subpackages__",
    "//db:__subpackages__",
    "//kernels:__subpackages__",
    "//policy:__subpackages__",
    "//server:__subpackages__",
    "//testing:__subpackages__",
    "//tests:__subpackages__",
])

exports_files(["data/processors.tsv"])

embed(
    name = "data",
    files = {
        "data/chips.tsv": "ChipsTsv",
        "data/cpus.tsv": "CpusTsv",
        "data/names.tsv": "NamesTsv",
        "data/processors.tsv": "ProcessorsTsv",
        "data/substitutions.tsv": "SubstitutionsTsv",
    },
    namespace = "gfxdepot::gpu",
    visibility = ["//visibility:private"],
)

cc_library(
    name = "target",
    srcs = ["target.cc"],
    hdrs = ["target.h"],
    deps = [
        "//base:status",
        "//base:text",
        "@system//:re2",
    ],
)

cc_library(
    name = "tables",
    srcs = [
        "name_index.cc",
        "tables.cc",
    ],
    hdrs = [
        "name_index.h",
        "tables.h",
    ],
    deps = [
        ":data",
        ":target",
        "//proto:device",
    ],
)

cc_library(
    name = "sighting",
    srcs = ["sighting.cc"],
    hdrs = ["sighting.h"],
    visibility = ["//visibility:private"],
    deps = [":tables"],
)

cc_library(
    name = "identify",
    srcs = [
        "identify.cc",
        "listing.cc",
        "listing.h",
    ],
    hdrs = ["identify.h"],
    deps = [
        ":sighting",
        ":tables",
    ],
)

cc_library(
    name = "sysfs",
    srcs = ["sysfs.cc"],
    hdrs = ["sysfs.h"],
    deps = [
        ":sighting",
        ":tables",
        "//base:file",
    ],
)

unit_test(
    name = "gpu_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":identify",
        ":sysfs",
        "@system//:rapidcheck",
    ],
)
