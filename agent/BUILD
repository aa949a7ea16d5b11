package(default_visibility = [
    "//agent:__subpackages__",
    "//bench:__subpackages__",
    "//cli:__pkg__",
    "//tests:__subpackages__",
])

# Examining the host.

cc_library(
    name = "checker",
    hdrs = ["checker.h"],
    deps = ["//base:process"],
)

cc_library(
    name = "probe",
    hdrs = ["probe.h"],
    deps = [
        ":checker",
        "//proto:resolution",
        "//proto:validation",
    ],
)

cc_library(
    name = "validate",
    hdrs = ["validate.h"],
    deps = [
        ":checker",
        "//proto:resolution",
        "//proto:validation",
    ],
)

# Installing on it.
