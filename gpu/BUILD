load("//tools/bazel:cc.bzl", "package_library", "unit_test")
load("//tools/bazel:embed.bzl", "embed")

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
    "//store:__subpackages__",
    "//testing:__subpackages__",
    "//tests:__subpackages__",
])

exports_files(["data/processors.tsv"])

embed(
    name = "data",
    files = {
        "data/chips.tsv": "ChipsTsv",
        "data/cpus.tsv": "CpusTsv",
        "data/kernel_places.tsv": "KernelPlacesTsv",
        "data/late_generics.tsv": "LateGenericsTsv",
        "data/libraries.tsv": "LibrariesTsv",
        "data/names.tsv": "NamesTsv",
        "data/processors.tsv": "ProcessorsTsv",
        "data/program_releases.tsv": "ProgramReleasesTsv",
        "data/releases.tsv": "ReleasesTsv",
        "data/sources.tsv": "SourcesTsv",
        "data/substitutions.tsv": "SubstitutionsTsv",
    },
    namespace = "gfxdepot::gpu",
    visibility = ["//visibility:private"],
)

embed(
    name = "program_data",
    files = {
        "data/optional_code.tsv": "OptionalCodeTsv",
        "data/programs.tsv": "ProgramsTsv",
    },
    namespace = "gfxdepot::gpu",
    visibility = ["//visibility:private"],
)

package_library(
    name = "gpu",
    deps = [
        ":data",
        ":program_data",
        "//base",
        "//os",
        "//proto:device",
    ],
)

unit_test(
    name = "gpu_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":gpu",
        "@system//:rapidcheck",
    ],
)
