load(":cc.bzl", "precompiled_headers")

exports_files(["tidy.sh"])

precompiled_headers()

config_setting(
    name = "sanitizer",
    define_values = {"sanitizer": "on"},
    visibility = ["//visibility:public"],
)
