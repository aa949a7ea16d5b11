load("//tools/bazel:cc.bzl", "library", "unit_test")
load("//tools/bazel:embed.bzl", "embed")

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

library(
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
        "//base",
        "//os",
        "@system//:openssl",
        "@system//:re2",
    ],
)

library(
    name = "routes",
    srcs = [
        "artifact_pages.cc",
        "coverage_pages.cc",
        "download_page.cc",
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
    speed = "some",
    visibility = ["//tests/dashboard:__pkg__"],
    deps = [
        ":assets",
        ":state",
        "//artifact/output",
        "//base",
        "//base:release",
        "//gpu",
        "//server/fleet",
        "//server/publish",
        "//server/upkeep",
        "@system//:ctemplate",
        "@system//:prometheus",
    ],
)

library(
    name = "web",
    srcs = [
        "connection.cc",
        "connection.h",
        "tls.cc",
        "tls.h",
        "web_server.cc",
    ],
    hdrs = ["web_server.h"],
    speed = "some",
    visibility = ["//server:__pkg__"],
    deps = [
        ":routes",
        "//base",
        "@system//:httplib",
    ],
)

unit_test(
    name = "state_test",
    deps = [":state"],
)
