"""An aspect that runs clang-tidy on each C++ source, so that Bazel caches the verdicts."""

def _flags(ctx, context):
    copts = getattr(ctx.rule.attr, "copts", [])
    return (
        ["-std=c++20"] +
        [flag for flag in copts if not flag.startswith("-O")] +
        ["-D" + define for define in context.defines.to_list() + getattr(ctx.rule.attr, "local_defines", [])] +
        ["-iquote" + folder for folder in context.quote_includes.to_list()] +
        ["-I" + folder for folder in context.includes.to_list()] +
        ["-isystem" + folder for folder in context.system_includes.to_list()]
    )

def _tidy(target, ctx):
    if CcInfo not in target:
        return []
    context = target[CcInfo].compilation_context
    files = getattr(ctx.rule.files, "srcs", [])
    headers = [file for file in files if file.extension != "cc"]
    verdicts = []
    for source in files:
        if source.extension != "cc" or not source.is_source:
            continue
        verdict = ctx.actions.declare_file("%s.%s.tidy" % (target.label.name, source.basename))
        ctx.actions.run_shell(
            inputs = depset([source, ctx.file._config] + headers, transitive = [context.headers]),
            outputs = [verdict],
            arguments = [verdict.path, source.path, "--"] + _flags(ctx, context),
            command = 'out=$1; shift; clang-tidy-22 --quiet "$@" >"$out" 2>&1 || { cat "$out"; exit 1; }',
            mnemonic = "ClangTidy",
            progress_message = "Linting " + source.short_path,
            use_default_shell_env = True,
        )
        verdicts.append(verdict)
    return [OutputGroupInfo(tidy = depset(verdicts))]

tidy = aspect(
    implementation = _tidy,
    attrs = {"_config": attr.label(default = "//:.clang-tidy", allow_single_file = True)},
)
