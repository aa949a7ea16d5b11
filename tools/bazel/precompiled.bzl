"""Precompiles a header of system includes."""

load(":toolchain.bzl", "TOOLCHAIN_ATTRIBUTE", "compiler_options")

def _precompiled_header(ctx):
    toolchain = ctx.attr._toolchain[cc_common.CcToolchainInfo]

    # Read from standard input, it leaves no path of this sandbox in the result.
    ctx.actions.run_shell(
        inputs = depset([ctx.file.src, ctx.file._versions], transitive = [toolchain.all_files]),
        outputs = [ctx.outputs.out],
        arguments = [ctx.file.src.path, toolchain.compiler_executable, "-o", ctx.outputs.out.path] + compiler_options(ctx, ctx.attr.copts),
        command = '"${@:2}" -fpch-instantiate-templates -Xclang -fno-pch-timestamp -xc++-header - <"$1"',
        mnemonic = "Precompile",
        use_default_shell_env = True,
    )

precompiled_header = rule(
    implementation = _precompiled_header,
    attrs = dict(
        TOOLCHAIN_ATTRIBUTE,
        copts = attr.string_list(),
        out = attr.output(),
        src = attr.label(allow_single_file = True),
        _versions = attr.label(default = "@system//:versions.txt", allow_single_file = True),
    ),
    fragments = ["cpp"],
    toolchains = ["@bazel_tools//tools/cpp:toolchain_type"],
)
