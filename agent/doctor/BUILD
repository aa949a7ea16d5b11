load("//tools/bazel:unit_test.bzl", "unit_test")

cc_library(
    name = "doctor",
    srcs = [
        "diagnose.cc",
        "symptoms.cc",
    ],
    hdrs = [
        "diagnose.h",
        "symptoms.h",
    ],
    copts = ["-O1"],
    visibility = ["//cli:__pkg__"],
    deps = [
        "//agent:probe",
        "//artifact:installed",
        "//base:shell",
        "//policy:resolve",
        "//proto:probe",
        "@system//:re2",
    ],
)

unit_test(
    name = "doctor_test",
    deps = [
        ":doctor",
        "//testing/simulation:simulated_host",
        "//testing/simulation:test_library",
    ],
)
