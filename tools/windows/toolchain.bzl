"""Clang for Windows, over the libraries that ./dev has built."""

load("@bazel_tools//tools/cpp:cc_toolchain_config_lib.bzl", "artifact_name_pattern", "feature", "flag_group", "flag_set", "tool_path")

def _windows_libraries(ctx):
    prefix = ctx.os.environ.get("GFXDEPOT_WINDOWS_PREFIX", "/not/built/by/dev")
    ctx.file("prefix.bzl", "PREFIX = %r\n" % prefix)
    ctx.file("BUILD", 'exports_files(["sources.txt"])')

    # Every action reads it, and so is repeated when the libraries are built from other versions.
    ctx.symlink(prefix + "/sources.txt", "sources.txt")

windows_libraries = repository_rule(_windows_libraries, environ = ["GFXDEPOT_WINDOWS_PREFIX"])

def _always(name, actions, flags):
    return feature(name, enabled = True, flag_sets = [flag_set(actions, flag_groups = [flag_group(flags)])])

def _toolchain_config(ctx):
    tools = {name: "/bin/false" for name in ["cpp", "gcov", "ld", "nm", "objdump", "strip"]}
    tools.update(ar = "/usr/bin/llvm-ar-22", gcc = "/usr/bin/clang++-22")
    config = "--config=" + ctx.file.options.path
    prefix = ctx.attr.prefix
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx,
        abi_libc_version = "local",
        abi_version = "local",
        artifact_name_patterns = [
            artifact_name_pattern("executable", "", ".exe"),
            artifact_name_pattern("dynamic_library", "", ".dll"),
        ],
        compiler = "clang",
        cxx_builtin_include_directories = [prefix + "/include"] + ["/usr/" + folder for folder in [
            "lib/gcc/x86_64-w64-mingw32",
            "lib/llvm-22/lib/clang",
            "share/mingw-w64/include",
            "x86_64-w64-mingw32/include",
        ]],
        features = [
            _always("compile", ["c++-compile"], [config, "-isystem", prefix + "/include", "-O2"] + [
                "-D" + name
                for name in ["NDEBUG", "NOMINMAX", "UNICODE", "WIN32_LEAN_AND_MEAN"]
            ]),
            _always("link", ["c++-link-executable", "c++-link-dynamic-library"], [
                config,
                "-L" + prefix + "/lib",
                "-lcall_once",
                "-Wl,--gc-sections,--no-insert-timestamp,--strip-all",
                # As much as a thread has on Linux.
                "-Wl,--stack,8388608",
            ]),
        ],
        host_system_name = "local",
        target_cpu = "x64_mingw",
        target_libc = "mingw",
        target_system_name = "x86_64-w64-mingw32",
        tool_paths = [tool_path(name, path) for name, path in tools.items()],
        toolchain_identifier = "mingw",
    )

toolchain_config = rule(
    implementation = _toolchain_config,
    attrs = {"options": attr.label(allow_single_file = True), "prefix": attr.string()},
    provides = [CcToolchainConfigInfo],
)
