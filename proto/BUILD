load("//tools/bazel:proto.bzl", "proto_messages")

package(default_visibility = ["//visibility:public"])

proto_messages(
    "agent_state",
    deps = [
        "device",
        "host_report",
        "resolution",
        "summary",
        "validation",
    ],
)

proto_messages("cdi")

proto_messages(
    "catalog",
    deps = [
        "host_report",
        "resolution",
        "summary",
    ],
)

proto_messages(
    "coverage_report",
    deps = ["resolution"],
)

proto_messages("device")

proto_messages("failure")

proto_messages("key")

proto_messages(
    "fix",
    deps = [
        "host_report",
        "probe",
        "resolution",
        "validation",
    ],
)

proto_messages(
    "fleet",
    deps = [
        "host_report",
        "resolution",
        "validation",
    ],
)

proto_messages(
    "host_report",
    deps = [
        "device",
        "resolution",
        "validation",
    ],
)

proto_messages(
    "probe",
    deps = [
        "device",
        "resolution",
        "validation",
    ],
)

proto_messages(
    "manifest",
    deps = ["summary"],
)

proto_messages(
    "resolution",
    deps = [
        "device",
        "summary",
    ],
)

proto_messages("summary")

proto_messages(
    "sync",
    deps = [
        "resolution",
        "validation",
    ],
)

proto_messages(
    "transfer",
    deps = [
        "artifacts",
        "resolution",
        "summary",
    ],
)

proto_messages("upkeep")

proto_messages("validation")

# The services.

proto_messages(
    "admin",
    deps = [
        "artifacts",
        "catalog",
        "device",
    ],
)

proto_messages(
    "artifacts",
    deps = [
        "catalog",
        "coverage_report",
        "summary",
    ],
)

proto_messages(
    "channels",
    deps = [
        "artifacts",
        "catalog",
        "fleet",
        "resolution",
    ],
)

proto_messages(
    "coverage",
    deps = ["coverage_report"],
)

proto_messages(
    "hosts",
    deps = [
        "catalog",
        "host_report",
        "resolution",
        "validation",
    ],
)

proto_messages("pieces")
