load(":cc.bzl", "precompiled_headers")

exports_files(["tidy.sh"])

precompiled_headers()

config_setting(
    name = "sanitizer",
    define_values = {"sanitizer": "on"},
    visibility = ["//visibility:public"],
)

# --config=thread links it into every program.
cc_library(
    name = "mutex_annotations",
    srcs = ["mutex_annotations.cc"],
    linkopts = [
        "-Wl,--wrap=_ZN4absl7debian35Mutex4LockEv",
        "-Wl,--wrap=_ZN4absl7debian35Mutex6UnlockEv",
        "-Wl,--wrap=_ZN4absl7debian35Mutex8LockWhenERKNS0_9ConditionE",
        "-Wl,--wrap=_ZN4absl7debian35Mutex5AwaitERKNS0_9ConditionE",
        "-Wl,--wrap=_ZN4absl7debian35Mutex16AwaitWithTimeoutERKNS0_9ConditionENS0_8DurationE",
        "-Wl,--wrap=_ZN4absl7debian319ReleasableMutexLock7ReleaseEv",
        "-Wl,--wrap=_ZN4absl7debian37CondVar4WaitEPNS0_5MutexE",
        "-Wl,--wrap=_ZN4absl7debian37CondVar16WaitWithDeadlineEPNS0_5MutexENS0_4TimeE",
    ],
    linkstatic = True,
    visibility = ["//visibility:public"],
    deps = ["@system//:absl"],
)

# For the linter. tools/portable.sh compiles what is used.
cc_library(
    name = "old_glibc",
    srcs = ["old_glibc.cc"],
    linkstatic = True,
)
