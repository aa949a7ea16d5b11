"""An aspect that runs clang-tidy on each C++ source, so that Bazel caches the verdicts."""

load(":toolchain.bzl", "TOOLCHAIN_ATTRIBUTE", "compiler_options")

def _options(ctx, context):
    copts = [option.replace("$(GENDIR)", ctx.var["GENDIR"]) for option in getattr(ctx.rule.attr, "copts", [])]
    return (
        compiler_options(ctx, copts) +
        ["-D" + define for define in context.defines.to_list() + getattr(ctx.rule.attr, "local_defines", [])] +
        ["-iquote" + folder for folder in context.quote_includes.to_list()] +
        ["-I" + folder for folder in context.includes.to_list()] +
        ["-isystem" + folder for folder in context.system_includes.to_list()]
    )

def _lint(target, ctx, path_part):
    """Returns the verdicts on those of its sources whose paths have that part."""
    context = target[CcInfo].compilation_context
    files = getattr(ctx.rule.files, "srcs", [])
    headers = depset([file for file in files if file.extension != "cc"], transitive = [context.headers])
    verdicts = []
    for source in files:
        if source.extension != "cc" or not source.is_source or path_part not in source.path:
            continue
        unread = ctx.actions.declare_file("%s.%s.tidy" % (target.label.name, source.basename))
        ctx.actions.run(
            executable = ctx.file._script,
            inputs = depset([source, ctx.file._config], transitive = [headers, ctx.attr._toolchain[cc_common.CcToolchainInfo].all_files]),
            outputs = [unread],
            unused_inputs_list = unread,
            arguments = [
                ctx.actions.args().add(unread).add_joined(headers, join_with = "\n", omit_if_empty = False),
                ctx.actions.args().add(source).add("--").add_all(_options(ctx, context)),
            ],
            mnemonic = "ClangTidy",
            progress_message = "Linting " + source.short_path,
            use_default_shell_env = True,
        )
        verdicts.append(unread)
    return verdicts

def _tidy(target, ctx):
    return [OutputGroupInfo(tidy = depset(_lint(target, ctx, "")))] if CcInfo in target else []

def _tidy_for_windows(target, ctx):
    return [OutputGroupInfo(windows_tidy = depset(
        _lint(target, ctx, "windows") if CcInfo in target else [],
        transitive = [dependency[OutputGroupInfo].windows_tidy for dependency in getattr(ctx.rule.attr, "deps", [])],
    ))]

_COMMON = dict(
    attrs = dict(
        TOOLCHAIN_ATTRIBUTE,
        _config = attr.label(default = "//:.clang-tidy", allow_single_file = True),
        _script = attr.label(default = "//tools/bazel:tidy.sh", allow_single_file = True),
    ),
    fragments = ["cpp"],
    toolchains = ["@bazel_tools//tools/cpp:toolchain_type"],
)

tidy = aspect(_tidy, **_COMMON)

# For a program and all that it links. The rest of its sources are linted for Linux.
tidy_for_windows = aspect(_tidy_for_windows, attr_aspects = ["deps"], **_COMMON)
