package(default_visibility = [":users"])

package_group(
    name = "users",
    packages = [
        "//agent/...",
        "//artifact/...",
        "//bench/...",
        "//cli/...",
        "//client/...",
        "//db/...",
        "//policy/...",
        "//server/...",
        "//store/...",
        "//tests/...",
    ],
)

cc_library(
    name = "pieces",
    hdrs = ["pieces.h"],
    deps = ["//base:digest"],
)

cc_library(
    name = "limits",
    hdrs = ["limits.h"],
    deps = ["//base:status"],
)

cc_library(
    name = "piece_spool",
    hdrs = ["piece_spool.h"],
    deps = [":pieces", "//base:file"],
)

cc_library(
    name = "manifest",
    hdrs = ["manifest.h"],
    deps = [":limits", ":pieces", "//proto:summary"],
)

cc_library(
    name = "ingest",
    hdrs = ["ingest.h"],
    deps = [":manifest", "//base:file"],
)

cc_library(
    name = "claims",
    hdrs = ["claims.h"],
    deps = [":manifest"],
)

cc_library(
    name = "cut",
    hdrs = ["cut.h"],
    deps = [":manifest"],
)

cc_library(
    name = "tree",
    hdrs = ["tree.h"],
    deps = [":cut", "//base:file"],
)

cc_library(
    name = "zip_export",
    hdrs = ["zip_export.h"],
    deps = [":tree"],
)

cc_library(
    name = "signature",
    hdrs = ["signature.h"],
    deps = ["//base:file", "//proto:summary"],
)

cc_library(
    name = "installed",
    hdrs = ["installed.h"],
    deps = ["//base:file", "//proto:summary"],
)

cc_library(
    name = "export_file",
    hdrs = ["export_file.h"],
    deps = [":manifest", "//base:file"],
)
