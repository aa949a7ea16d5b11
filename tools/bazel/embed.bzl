"""Compiles the bytes of files into the program."""

_ASSEMBLY = """\
  .section .rodata
  .balign 16
  .globl {symbol}_begin, {symbol}_end
  .hidden {symbol}_begin, {symbol}_end
{symbol}_begin:
  .incbin "{path}"
{symbol}_end:
  .section .note.GNU-stack,"",%progbits
"""

_ACCESSOR = """
extern "C" const char {symbol}_begin[], {symbol}_end[];
inline absl::string_view {function}() {{
  return {{{symbol}_begin, static_cast<size_t>({symbol}_end - {symbol}_begin)}};
}}
"""

def _embedded_sources(ctx):
    assembly = ""
    header = '#pragma once\n#include "absl/strings/string_view.h"\nnamespace %s {\n' % ctx.attr.namespace
    for target, function in ctx.attr.files.items():
        symbol = "%s_%s" % (ctx.attr.namespace.replace("::", "_"), function)
        assembly += _ASSEMBLY.format(symbol = symbol, path = target.files.to_list()[0].path)
        header += _ACCESSOR.format(symbol = symbol, function = function)
    ctx.actions.write(ctx.outputs.header, header + "}\n")
    source = ctx.actions.declare_file(ctx.label.name + ".s")
    ctx.actions.write(source, assembly)
    ctx.actions.run_shell(
        inputs = [source] + ctx.files.files,
        outputs = [ctx.outputs.object],
        arguments = [source.path, ctx.outputs.object.path],
        command = 'clang-22 -c "$1" -o "$2"',
        mnemonic = "Embed",
        use_default_shell_env = True,
    )

_embedded = rule(
    implementation = _embedded_sources,
    attrs = {
        "files": attr.label_keyed_string_dict(allow_files = True),
        "header": attr.output(),
        "namespace": attr.string(),
        "object": attr.output(),
    },
)

def embed(name, namespace, files, **attributes):
    """The library NAME, whose NAME.h has `absl::string_view Function()` for each "file": "Function".

    A file may be a source or a rule's one output. Its bytes are aligned to 16.
    """
    _embedded(
        name = name + "_embed",
        files = files,
        header = name + ".h",
        namespace = namespace,
        object = name + ".pic.o",
        testonly = attributes.get("testonly"),
    )
    native.cc_library(
        name = name,
        srcs = [name + ".pic.o"],
        hdrs = [name + ".h"],
        linkstatic = True,
        deps = ["@system//:absl"],
        **attributes
    )
