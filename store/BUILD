package(default_visibility = [
    "//bench:__subpackages__",
    "//cli:__pkg__",
    "//server:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "store",
    srcs = [
        "folder_store.cc",
        "folder_store.h",
        "layout.cc",
        "layout.h",
        "open.cc",
    ],
    hdrs = [
        "open.h",
        "store.h",
    ],
    deps = ["//base:file"],
)
