load("//tools/bazel:proto.bzl", "proto_messages")

package(default_visibility = ["//visibility:public"])

proto_messages(
    "coverage_report",
    deps = ["resolution"],
)

proto_messages("device")

proto_messages("failure")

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

proto_messages("validation")
