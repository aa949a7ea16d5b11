load("//tools/bazel:cc.bzl", "package_library", "unit_test")
load("//tools/bazel:embed.bzl", "embed")

embed(
    name = "assets",
    files = {
        "assets/artifact.html": "ArtifactHtml",
        "assets/artifacts.html": "ArtifactsHtml",
        "assets/badge.html": "BadgeHtml",
        "assets/build.html": "BuildHtml",
        "assets/cell.html": "CellHtml",
        "assets/compare.html": "CompareHtml",
        "assets/coverage.html": "CoverageHtml",
        "assets/download.html": "DownloadHtml",
        "assets/failure.html": "FailureHtml",
        "assets/frame.html": "FrameHtml",
        "assets/halt.html": "HaltHtml",
        "assets/host.html": "HostHtml",
        "assets/hosts.html": "HostsHtml",
        "assets/icon.svg": "IconSvg",
        "assets/option.html": "OptionHtml",
        "assets/prose.html": "ProseHtml",
        "assets/rollouts.html": "RolloutsHtml",
        "assets/sign_in.html": "SignInHtml",
        "assets/style.css": "StyleCss",
    },
    namespace = "gfxdepot::server::web",
)

package_library(
    name = "web",
    speed = "some",
    visibility = [
        "//server:__pkg__",
        "//tests/dashboard:__pkg__",
    ],
    deps = [
        ":assets",
        "//artifact/output",
        "//base",
        "//base:release",
        "//client",
        "//db",
        "//gpu",
        "//os",
        "//policy",
        "//policy/channel",
        "//proto:coverage",
        "//server/access",
        "//server/backend",
        "//server/fleet",
        "//server/publish",
        "@system//:ctemplate",
        "@system//:microhttpd",
        "@system//:openssl",
        "@system//:prometheus",
        "@system//:zlib",
    ],
)

unit_test(
    name = "web_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":web",
        "//policy:test_offers",
        "//server/upkeep",
    ],
)
