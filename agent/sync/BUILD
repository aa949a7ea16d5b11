load("//tools/bazel:unit_test.bzl", "unit_test")

package(default_visibility = [
    "//agent:__subpackages__",
    "//bench:__subpackages__",
    "//cli:__pkg__",
    "//tests:__subpackages__",
])

# A root's state, and the decisions about it.
cc_library(
    name = "plan",
    srcs = [
        "plan.cc",
        "rollback.cc",
        "state.cc",
    ],
    hdrs = [
        "plan.h",
        "rollback.h",
        "state.h",
    ],
    deps = [
        "//base:file",
        "//policy:resolve",
        "//proto:agent_state",
        "//proto:sync",
        "@system//:re2",
    ],
)

# A root on disk.
cc_library(
    name = "root",
    srcs = [
        "environment.cc",
        "program_folder.cc",
        "publish.cc",
        "root.cc",
        "swap.cc",
        "trees.cc",
    ],
    hdrs = [
        "environment.h",
        "program_folder.h",
        "publish.h",
        "root.h",
        "swap.h",
        "trees.h",
    ],
    deps = [
        ":plan",
        "//agent:checker",
        "//artifact:installed",
        "//artifact:tree",
        "//base:process",
        "//base:shell",
        "//base:text",
    ],
)

cc_library(
    name = "upkeep",
    srcs = ["upkeep.cc"],
    hdrs = ["upkeep.h"],
    deps = [
        ":root",
        "//client:depot",
    ],
)

cc_library(
    name = "session",
    srcs = [
        "proof.cc",
        "proof.h",
        "report.cc",
        "round.cc",
        "search.cc",
        "search.h",
        "session.cc",
        "site.cc",
        "vetted_offer.cc",
        "vetted_offer.h",
    ],
    hdrs = [
        "options.h",
        "report.h",
        "round.h",
        "session.h",
        "site.h",
    ],
    deps = [
        ":root",
        "//agent:probe",
        "//agent:validate",
        "//artifact:signature",
        "//base:message",
        "//base:release",
        "//client:depot",
    ],
)

cc_library(
    name = "daemon",
    srcs = ["daemon.cc"],
    hdrs = ["daemon.h"],
    deps = [
        ":session",
        "//base:log",
        "@system//:systemd",
    ],
)

unit_test(
    name = "sync_test",
    srcs = [
        "plan_test.cc",
        "round_test.cc",
    ],
    deps = [
        ":daemon",
        "//artifact:ingest",
        "//artifact:piece_spool",
        "//policy:test_offers",
        "//testing/simulation:simulated_host",
        "//testing/simulation:test_library",
    ],
)
