package(default_visibility = [
    "//agent:__subpackages__",
    "//bench:__subpackages__",
    "//cli:__subpackages__",
    "//client:__subpackages__",
    "//db:__subpackages__",
    "//server:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "resolve",
    hdrs = ["resolve.h"],
    deps = [
        "//gpu:tables",
        "//proto:resolution",
    ],
)
