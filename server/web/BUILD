load("//tools/bazel:embed.bzl", "embed")
load("//tools/bazel:unit_test.bzl", "unit_test")

embed(
    name = "assets",
    files = {
        "assets/artifact.html": "ArtifactHtml",
        "assets/artifacts.html": "ArtifactsHtml",
        "assets/badge.html": "BadgeHtml",
        "assets/cell.html": "CellHtml",
        "assets/coverage.html": "CoverageHtml",
        "assets/download.html": "DownloadHtml",
        "assets/failure.html": "FailureHtml",
        "assets/frame.html": "FrameHtml",
        "assets/host.html": "HostHtml",
        "assets/hosts.html": "HostsHtml",
        "assets/icon.svg": "IconSvg",
        "assets/option.html": "OptionHtml",
        "assets/rollouts.html": "RolloutsHtml",
        "assets/sign_in.html": "SignInHtml",
        "assets/style.css": "StyleCss",
    },
    namespace = "gfxdepot::server::web",
)

cc_library(
    name = "state",
    srcs = [
        "peer_lines.cc",
        "sessions.cc",
        "zip_cache.cc",
    ],
    hdrs = [
        "peer_lines.h",
        "sessions.h",
        "zip_cache.h",
    ],
    deps = [
        "//base:digest",
        "//base:file",
        "@system//:openssl",
        "@system//:re2",
    ],
)

cc_library(
    name = "routes",
    srcs = [
        "artifact_pages.cc",
        "coverage_pages.cc",
        "download.cc",
        "handlers.h",
        "host_pages.cc",
        "monitoring.cc",
        "page.cc",
        "page.h",
        "routes.cc",
        "sign_in.cc",
        "wording.cc",
        "wording.h",
    ],
    hdrs = [
        "exchange.h",
        "routes.h",
        "visit.h",
    ],
    copts = ["-O1"],
    visibility = ["//tests/dashboard:__pkg__"],
    deps = [
        ":assets",
        ":state",
        "//artifact:zip_export",
        "//base:log",
        "//base:release",
        "//gpu:identify",
        "//server/core",
        "@system//:ctemplate",
        "@system//:prometheus",
    ],
)

cc_library(
    name = "web",
    srcs = [
        "connection.cc",
        "connection.h",
        "tls.cc",
        "tls.h",
        "web_server.cc",
    ],
    hdrs = ["web_server.h"],
    copts = ["-O1"],
    visibility = ["//server:__pkg__"],
    deps = [
        ":routes",
        "//base:worker_pool",
        "@system//:httplib",
    ],
)

unit_test(
    name = "state_test",
    deps = [":state"],
)
