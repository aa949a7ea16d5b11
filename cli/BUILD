load(":command.bzl", "command")

cc_library(
    name = "output",
    srcs = ["output.cc"],
    hdrs = ["output.h"],
    visibility = ["//bench:__pkg__"],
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
        "//base:saved_text",
        "//base:status",
        "//base:text",
        "//proto:failure",
    ],
)

# Commands about GPUs and rules.

command(
    "identify",
    deps = [
        ":server_flags",
        "//base:file",
        "//gpu:identify",
        "//proto:admin",
    ],
)

command(
    "rule",
    deps = [
        ":server_command",
        "//proto:admin",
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
    visibility = ["//tests:__subpackages__"],
    deps = [
        ":command",
        "//base:saved_text",
        "//client:connection",
        "//client:token_file",
    ],
)

cc_library(
    name = "library_name",
    srcs = ["library_name.cc"],
    hdrs = ["library_name.h"],
    deps = ["//artifact:manifest"],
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

cc_library(
    name = "machine_flags",
    srcs = ["machine_flags.cc"],
    hdrs = ["machine_flags.h"],
    copts = ["-O1"],
    deps = [
        ":gpu_flags",
        "//gpu:identify",
        "//policy:resolve",
        "@system//:re2",
    ],
)

cc_library(
    name = "folder_output",
    srcs = ["folder_output.cc"],
    hdrs = ["folder_output.h"],
    deps = [
        ":output",
        "//artifact:ingest",
        "//artifact:tree",
    ],
)

command(
    "fetch",
    deps = [
        ":depot_flags",
        ":folder_output",
        ":library_name",
        ":machine_flags",
        ":words",
        "//artifact:signature",
        "//artifact:zip_export",
        "//base:version",
        "//proto:transfer",
    ],
)

command(
    "publish",
    deps = [
        ":ingest_flags",
        ":reading",
        ":server_command",
        "//artifact:export_file",
        "//artifact:signature",
        "//client:download",
        "//client:uploader",
        "//proto:transfer",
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

cc_library(
    name = "root_flags",
    srcs = ["root_flags.cc"],
    hdrs = ["root_flags.h"],
    deps = [
        ":server_flags",
        "//agent/sync:root",
    ],
)

cc_library(
    name = "sync_flags",
    srcs = ["sync_flags.cc"],
    hdrs = ["sync_flags.h"],
    deps = [
        ":depot_flags",
        ":gpu_flags",
        ":library_name",
        ":root_flags",
        "//agent/sync:session",
    ],
)

command(
    "agent",
    deps = [
        ":stop_signals",
        ":sync_flags",
        "//agent/sync:daemon",
    ],
)

command(
    "env",
    deps = [":root_flags"],
)

command(
    "exec",
    deps = [":root_flags"],
)

command(
    "rollback",
    deps = [
        ":root_flags",
        "//agent/sync:session",
        "//agent/sync:upkeep",
    ],
)

command(
    "sync",
    deps = [
        ":progress",
        ":sync_flags",
    ],
)

command(
    "verify",
    deps = [
        ":depot_flags",
        ":root_flags",
        "//agent/sync:upkeep",
    ],
)

# Commands that run beside the server's data.

cc_library(
    name = "installation_flags",
    hdrs = ["installation_flags.h"],
    deps = [
        ":server_flags",
        "//server:installation",
    ],
)

command(
    "copy",
    deps = [":installation_flags"],
)

command(
    "serve",
    deps = [
        ":installation_flags",
        ":stop_signals",
        "//server",
        "//server:certificate",
        "@system//:systemd",
    ],
)

command(
    "server_secrets",
    deps = [
        ":installation_flags",
        "//server:certificate",
    ],
)

# Commands that run or steer the server.

cc_library(
    name = "words",
    srcs = ["words.cc"],
    hdrs = ["words.h"],
    copts = ["-O1"],
    deps = [
        ":output",
        "//base:digest",
        "//base:message",
        "//proto:resolution",
    ],
)

cc_library(
    name = "server_command",
    srcs = ["server_command.cc"],
    hdrs = ["server_command.h"],
    copts = ["-O1"],
    deps = [
        ":server_flags",
        ":words",
        "//proto:artifacts",
    ],
)

command(
    "artifact",
    deps = [
        ":server_command",
        "//artifact:signature",
    ],
)

command(
    "channel",
    deps = [
        ":server_command",
        "//proto:channels",
        "//proto:hosts",
    ],
)

command(
    "coverage",
    deps = [
        ":server_command",
        "//proto:coverage",
        "//proto:hosts",
    ],
)

command(
    "host",
    deps = [
        ":server_command",
        "//proto:hosts",
    ],
)

command(
    "rollout",
    deps = [
        ":server_command",
        "//proto:channels",
    ],
)

command(
    "token",
    deps = [
        ":server_command",
        "//proto:admin",
    ],
)

command(
    "upkeep",
    deps = [
        ":server_command",
        "//proto:admin",
    ],
)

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
