load(":command.bzl", "command")

cc_library(
    name = "output",
    srcs = ["output.cc"],
    hdrs = ["output.h"],
    deps = [
        "//base:text",
        "@system//:protobuf",
    ],
)

cc_library(
    name = "command",
    srcs = ["command.cc"],
    hdrs = ["command.h"],
    deps = [":output"],
)

cc_library(
    name = "command_line",
    srcs = ["command_line.cc"],
    hdrs = [
        "command_line.h",
        "common_flags.h",
    ],
    deps = [
        ":command",
        "//base:file",
        "//base:release",
        "//base:status",
        "//base:text",
        "//proto:failure",
    ],
)

# Commands about GPUs and rules.

command(
    "identify",
    deps = [
        "//base:file",
        "//gpu:identify",
    ],
)

# Commands about archives and transfers.

cc_library(
    name = "progress",
    srcs = ["progress.cc"],
    hdrs = ["progress.h"],
    deps = ["//base:text"],
)

cc_library(
    name = "ingest_flags",
    hdrs = ["ingest_flags.h"],
    deps = [
        ":command",
        "//artifact:ingest",
    ],
)

command(
    "inspect",
    deps = [
        ":ingest_flags",
        ":progress",
    ],
)

command(
    "key",
    deps = [
        "//artifact:signature",
        "//proto:key",
    ],
)

cc_library(
    name = "reading",
    srcs = ["reading.cc"],
    hdrs = ["reading.h"],
    deps = [
        ":output",
        ":progress",
        "//artifact:ingest",
    ],
)

cc_library(
    name = "server_flags",
    srcs = ["server_flags.cc"],
    hdrs = ["server_flags.h"],
    deps = [
        ":command",
        "//base:file",
        "//client:connection",
        "//client:token_file",
    ],
)

cc_library(
    name = "depot_flags",
    srcs = ["depot_flags.cc"],
    hdrs = ["depot_flags.h"],
    deps = [
        ":reading",
        ":server_flags",
        "//artifact:piece_spool",
        "//client:local_depot",
        "//client:server_depot",
    ],
)

# Commands that examine this host.

cc_library(
    name = "gpu_flags",
    hdrs = ["gpu_flags.h"],
    deps = [
        ":command",
        "//agent:probe",
    ],
)

command(
    "doctor",
    deps = [
        ":gpu_flags",
        "//agent/doctor",
    ],
)

command(
    "probe",
    deps = [
        ":gpu_flags",
        "//proto:probe",
    ],
)

command(
    "validate",
    deps = [
        ":gpu_flags",
        "//agent:validate",
    ],
)

# The program looks for the checker beside itself.
genrule(
    name = "checker",
    srcs = ["//kernels:gfxdepot-gpucheck"],
    outs = ["gfxdepot-gpucheck"],
    cmd = "cp $< $@",
    executable = True,
    visibility = ["//visibility:public"],
)

# Commands that install on this host.

cc_library(
    name = "stop_signals",
    srcs = ["stop_signals.cc"],
    hdrs = ["stop_signals.h"],
)

# Commands that run or steer the server.

COMMANDS = [
    ":" + source[:-len(".cc")]
    for source in glob(["*_command.cc"])
]

cc_binary(
    name = "gfxdepot",
    srcs = ["main.cc"],
    data = [":checker"],
    visibility = ["//visibility:public"],
    deps = [":command_line"] + COMMANDS,
)

cc_binary(
    name = "write_reference",
    srcs = ["write_reference.cc"],
    copts = ["-O0"],
    visibility = ["//packaging:__pkg__"],
    deps = [
        ":command_line",
        "//base:file",
        "//base:release",
        "//base:shell",
    ] + COMMANDS,
)
