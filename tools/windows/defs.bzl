"""Builds programs for Windows within a build for Linux, whose tests then run them under Wine."""

load("//tools/bazel:tidy.bzl", "tidy_for_windows")

# ./dev leaves such targets out where it has not installed what they need.
WINDOWS_TAGS = ["all_only", "windows"]

_SETTINGS = {
    "//command_line_option:cpu": "x64_mingw",
    "//command_line_option:crosstool_top": "@gfxdepot//tools/windows:suite",
    "//command_line_option:dynamic_mode": "off",
    "//command_line_option:force_pic": False,
    "//command_line_option:host_crosstool_top": "@bazel_tools//tools/cpp:toolchain",
    "//command_line_option:linkopt": [],
}

def _settings(_current, _attributes):
    return _SETTINGS

_to_windows = transition(implementation = _settings, inputs = [], outputs = _SETTINGS.keys())

def _for_windows(ctx):
    copies = []
    for program, copy in zip(ctx.attr.programs, ctx.outputs.outs):
        ctx.actions.run_shell(
            inputs = program.files,
            outputs = [copy],
            arguments = [program.files.to_list()[0].path, copy.path],
            command = 'cp "$1" "$2"',
            use_default_shell_env = True,
        )
        copies.append(copy)
    return [
        DefaultInfo(files = depset(copies), runfiles = ctx.runfiles(copies)),
        OutputGroupInfo(tidy = depset(transitive = [program[OutputGroupInfo].windows_tidy for program in ctx.attr.programs])),
    ]

_for_windows_rule = rule(
    implementation = _for_windows,
    attrs = {
        "outs": attr.output_list(),
        "programs": attr.label_list(cfg = _to_windows, aspects = [tidy_for_windows]),
        "_allowlist_function_transition": attr.label(default = "@bazel_tools//tools/allowlists/function_transition_allowlist"),
    },
)

def for_windows(name, programs, **attributes):
    """For each "FILE": "TARGET", that program or DLL. Linting it lints their sources that are named for Windows."""
    _for_windows_rule(name = name, outs = programs.keys(), programs = programs.values(), tags = WINDOWS_TAGS, **attributes)

def resources(name, manifest, description):
    """NAME.o, for a program's `srcs`: its manifest, and what the Task Manager shows of it."""
    native.genrule(
        name = name,
        srcs = [manifest, "//:VERSION", "//tools/windows:program.rc"],
        outs = [name + ".o"],
        cmd = """
            version=$$(<$(location //:VERSION))
            sed -e "s/@VERSION@/$$version/; s/@NUMBERS@/$${version//./,},0/; s|@MANIFEST@|$(location %s)|; s/@DESCRIPTION@/%s/" \\
                $(location //tools/windows:program.rc) | x86_64-w64-mingw32-windres --preprocessor=cat -J rc -o $@
        """ % (manifest, description),
        tags = ["manual"],
    )

def wine_test(name, program, args = [], data = [], **attributes):
    """Runs a test program, for either system, with a Wine of its own."""
    native.sh_test(
        name = name,
        srcs = ["//tools/windows:with_wine.sh"],
        args = ["$(location %s)" % program] + args,
        data = data + [program, "//tools/windows:wine"],
        tags = WINDOWS_TAGS,
        **attributes
    )
