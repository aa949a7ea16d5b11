exports_files([
    ".clang-tidy",
    "VERSION",
    "tools/packages.txt",
    "tools/packages_test.sh",
])

# A test runs their commands.
filegroup(
    name = "getting_started_pages",
    srcs = [
        "docs/clusters.md",
        "docs/containers.md",
        "docs/fleet.md",
        "docs/one-pc.md",
        "docs/publishing.md",
        "docs/windows.md",
    ],
    visibility = ["//tests:__subpackages__"],
)

# Every cc_test depends on a coverage report generator, and the default is a download.
filegroup(
    name = "no_coverage_reports",
    visibility = ["//visibility:public"],
)
