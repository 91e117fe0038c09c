"""Passes every array of every Fortran call in every form that an array can take.

Writes one program, builds it with the module, and runs each form in a process of its own. A form
must give what plain arrays give, and change nothing but its outputs' elements.
usage: fortran_forms.py MODULE_SOURCE LIBRARY_DIR FC [FLAG...]
"""

import json
import struct
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Form:
    """Fortran text, in which @ is the array's name and {...} are the fields of `words`.

    Storage starts as -7 throughout, and the data is then assigned to `elements`.
    """

    actual: str
    declare: str = "{T}, target :: @({n})"
    prepare: str = ""
    storage: tuple = ("@",)
    dummy: str = ""  # how the calling subroutine declares it, if not as `declare`
    elements: str = ""  # if not `actual`
    output: bool = True  # whether it can be written to
    alias: str = ""  # what the associate name @a stands for
    ranks: tuple = (1, 2, 3)
    reals_only: bool = False
    flipped: bool = False  # whether `elements` holds the transpose


def expression(actual, elements="@", **rest):
    return Form(actual, elements=elements, output=False, **rest)


def transposed(actual, declare="{T} :: @({flipped})", elements="@", **rest):
    return expression(actual, elements, declare=declare, ranks=(2,), flipped=True, **rest)


BIG = "{T}, target :: @({big})"
POINTER = "; {T}, pointer :: @p({all})"
RECORDS = {
    "declare": "type(record_{t}), target :: @({n})",
    "storage": ("@%a", "@%b", "@%v(1)", "@%v(2)"),
}
POINTED = {**RECORDS, "declare": RECORDS["declare"] + POINTER}
BIG_RECORDS = {**RECORDS, "declare": "type(record_{t}), target :: @({big})"}
COMPLEX = {
    "declare": "complex({kind}), target :: @({n})",
    "storage": ("@%re", "@%im"),
    "reals_only": True,
}

FORMS = {
    "plain": Form("@"),
    "from_zero": Form("@", "{T} :: @({from0})"),
    "far_bounds": Form("@", "{T} :: @({far})"),
    "block": Form("@({inner})", BIG),
    "strided": Form("@({strided})", BIG),
    "reversed": Form("@({reversed})", BIG),
    "slice": Form("@(2, {all})", "{T} :: @(3, {n})"),
    "assumed_shape": Form("@", dummy="{T} :: @({open0})"),
    "assumed_rank": Form("@", dummy="{T} :: @(..)", ranks=(2, 3)),
    "optional": Form("@", dummy="{T}, optional :: @({all})"),
    "first_component": Form("@%a", **RECORDS),
    "component": Form("@%b", **RECORDS),
    "component_element": Form("@%v(2)", **RECORDS),
    "component_section": Form("@({reversed})%b", **BIG_RECORDS),
    "array_component": Form("@%m", "type(holder_{t}{r}) :: @", "allocate (@%m({from0}))", ("@%m",)),
    "polymorphic_component": Form(
        "@%b",
        "class(record_{t}), allocatable :: @({all})",
        "allocate (longer_{t} :: @({n}))",
        RECORDS["storage"],
    ),
    "real_part": Form("@%re", **COMPLEX),
    "named_imaginary_part": Form("@a", alias="@%im", elements="@%im", **COMPLEX),
    "imaginary_value": expression("aimag(@)", "@%im", **COMPLEX),
    "vector_subscript": expression("@({picked})", "@({picked})", declare=BIG),
    "picked_component": expression("@({picked})%b", "@({picked})%b", **BIG_RECORDS),
    "allocatable": Form("@", "{T}, allocatable :: @({all})", "allocate (@({far}))"),
    "pointer": Form("@p", BIG + POINTER, "@p => @({strided})"),
    "remapped_pointer": Form("@p", "{T}, target :: @(999)" + POINTER, "@p({from0}) => @(9:)"),
    "component_pointer": Form("@p", prepare="@p => @%b", elements="@%b", **POINTED),
    "component_pointer_section": Form("@p({all})", prepare="@p => @%b", elements="@%b", **POINTED),
    "pointer_set_elsewhere": Form(
        "@p", prepare="call aim_{t}{r}(@p, @)", elements="@%b", **POINTED
    ),
    "named_array": Form("@a", "{T} :: @({from0})", alias="@", elements="@"),
    "named_section": Form("@a", BIG, alias="@({strided})", elements="@({strided})"),
    "named_component": Form("@a", alias="@%b", elements="@%b", **RECORDS),
    "named_expression": expression("@a", alias="@ + 0"),
    "sum": expression("@ + 0"),
    "parentheses": expression("(@%b)", "@%b", **RECORDS),
    "constructor": expression("[@]", ranks=(1,)),
    "reshaped_constructor": expression("reshape([@], shape(@))"),
    "function_result": expression("copy_{t}{r}(@)"),
    "pointer_result": expression("part_{t}{r}(@)", "@%b", **RECORDS),
    "transposed": transposed("transpose(@)"),
    "transposed_sum": transposed("transpose(@ + 0)"),
    "sum_of_transposed": transposed("transpose(@) + 0"),
    "transposed_result": transposed("transpose(copy_{t}{r}(@))"),
    "transposed_value": transposed(
        "transpose((@%b))", "type(record_{t}) :: @({flipped})", "@%b", storage=RECORDS["storage"]
    ),
    "transposed_component": transposed(
        "transpose(@%b)",
        "type(record_{t}) :: @({flipped})",
        "@%b",
        storage=RECORDS["storage"],
    ),
}
MAY_REFUSE = {"transposed_component"}  # gfortran 12 passes the whole records

TYPES = {"s": "real(real32)", "d": "real(real64)", "i": "integer", "l": "integer(int64)"}

# Each array's type and rank, in a table of two inputs and three outputs, and in a single column.
INPUTS = ["x", "y", "weights", "sigma", "vx", "vy", "widths", "hidden", "offset", "scale"]
OUTPUTS = ["h", "same", "classes", "mean", "std", "outside", "value", "slopes"]
SETS = {
    "table": "d2 s2 i1 d2 s2 d2 i1 i1 d1 d1  d2 d2 i1 s2 d2 l1 d2 d3",
    "column": "s1 d1 d1 s1 d1 l1 i1 i1 d1 d1  s1 s1 i1 d1 s1 d1 s1 s1",
}
SETS = {k: dict(zip(INPUTS + OUTPUTS, v.split(), strict=True)) for k, v in SETS.items()}

CALLS = """
call done(nnb_create(net, {widths}, {hidden}, seed=3), 'create')
call done(nnb_set_scaling(net, NNB_INPUTS, {offset}, {scale}), 'set_scaling')
call note(net)
call done(nnb_import(net, state_dict, {hidden}, NNB_LINEAR), 'import')
call note(net)
if (rows > 0) call done(nnb_fit(net, {x}, {y}, options, report, {weights}, {sigma}, {vx}, {vy}, &
                                layout), 'fit')
call note(net)
call done(nnb_predict(fitted, {x}, {h}, layout=layout), 'predict')
call done(nnb_predict_invariant(fitted, {x}, {same}, layout=layout), 'invariant')
call done(nnb_predict_classes(fitted, {x}, {classes}, layout=layout), 'classes')
call done(nnb_predict_std(fitted, {x}, {mean}, {std}, NNB_CURVE, layout=layout), 'std')
call done(nnb_outside_range(fitted, {x}, {outside}, layout), 'outside')
call done(nnb_jacobian(fitted, {x}, {value}, {slopes}, layout=layout), 'jacobian')
"""


def words(name, code):
    t, rank = code[0], int(code[1])
    sizes = [f"n_{name}({i + 1})" for i in range(rank)]
    patterns = {
        "n": "#",
        "all": ":",
        "from0": "0:# - 1",
        "open0": "0:",
        "far": "-40:# - 41",
        "big": "2*# + 2",
        "inner": "2:# + 1",
        "strided": "2:2*#:2",
        "reversed": "# + 1:2:-1",
        "picked": "pick(:#)",
    }
    fields = {k: ", ".join(p.replace("#", n) for n in sizes) for k, p in patterns.items()}
    kind = "real32" if t == "s" else "real64"
    return dict(fields, flipped=", ".join(sizes[::-1]), T=TYPES[t], t=t, r=rank, kind=kind)


def subroutines(title, chosen, arrays):
    """The subroutine that makes the calls, and the one that fills and checks their storage."""
    declare, dummies, pointers, before, aliases, after, actuals = [], [], [], [], [], [], {}
    for name, code in arrays.items():
        fits = int(code[1]) in chosen.ranks and (code[0] in "sd" or not chosen.reals_only)
        form = chosen if fits and (chosen.output or name in INPUTS) else FORMS["plain"]

        def text(template, name=name, code=code):
            return template.format(**words(name, code)).replace("@", name + "_")

        elements = text(form.elements or form.actual)
        # Without "+ 0", gfortran 12 assigns nothing to z%re.
        data = f"reshape(data_{name}, n_{name}(:{code[1]})) + 0"
        values = f"[real(real64) :: {elements}]"
        if form.flipped:
            data, values = f"transpose({data})", f"[real(real64) :: transpose({elements})]"
        storage = [text(part) for part in form.storage]
        declare.append(text(form.declare))
        dummies.append(text(form.dummy or form.declare))
        if not form.prepare.startswith("allocate"):
            pointers.append(text(form.prepare))
        before += [text(form.prepare)] + [f"{part} = -7" for part in storage]
        if name in INPUTS:
            before.append(f"{elements} = {data}")
        if form.alias:
            aliases.append(text("@a => " + form.alias))
        actuals[name] = text(form.actual)
        after += [f"call keep({values}, '{name}')", f"{elements} = -7"]
        after += [f"if (any({part} /= -7)) call fail('beside {name}')" for part in storage]
    calls = [CALLS.format(**actuals)]
    if aliases:
        calls = [f"associate ({', '.join(aliases)})", *calls, "end associate"]
    call = f"call_{title}({', '.join(name + '_' for name in arrays)})"
    caller = [f"subroutine {call}", *dummies, *pointers, *calls, "end subroutine"]
    checker = [f"subroutine {title}()", *declare, *before, f"call {call}", *after, "end subroutine"]
    return "\n".join(caller), "\n".join(checker)


def helpers():
    types, procedures = [], []
    for t, name in TYPES.items():
        types.append(f"type record_{t}; {name} :: a, b, v(2); integer(int8) :: c; end type")
        types.append(f"type, extends(record_{t}) :: longer_{t}; real(real64) :: d; end type")
        for r in (1, 2, 3):
            dims = ", ".join(":" * r)
            types.append(f"type holder_{t}{r}; {name}, allocatable :: m({dims}); end type")
            procedures.append(f"""
function copy_{t}{r}(a) result(b)
{name}, intent(in) :: a({dims}); {name}, allocatable :: b({dims}); b = a
end function
function part_{t}{r}(a) result(p)
type(record_{t}), target :: a({dims}); {name}, pointer :: p({dims}); p => a%b
end function
subroutine aim_{t}{r}(p, a)
type(record_{t}), target :: a({dims}); {name}, pointer :: p({dims}); p => a%b
end subroutine""")
    return "\n".join(types), "\n".join(procedures)


def sources():
    """The module that makes the calls, and the program around it."""
    types, procedures = helpers()
    pairs = [
        subroutines(f"{title}_{name}", form, arrays)
        for title, form in FORMS.items()
        for name, arrays in SETS.items()
    ]
    parts = {
        "TYPES": types,
        "VARIABLES": "\n".join(
            [f"integer :: n_{name}(3)" for name in INPUTS + OUTPUTS]
            + [f"real(real64), allocatable :: data_{name}(:)" for name in INPUTS]
        ),
        "HELPERS": procedures,
        "CALLERS": "\n".join(caller for caller, _ in pairs),
        "CHECKERS": "\n".join(checker for _, checker in pairs),
        "CASES": "\n".join(
            f"case ('{title}'); call compare({title}_table, {title}_column)" for title in FORMS
        ),
    }
    source = Path(__file__).with_suffix(".f90.in").read_text()
    for key, text in parts.items():
        source = source.replace(f"@{key}@", text)
    return source.split("@SPLIT@")


def write_state_dict(path, widths):
    header, count = {}, 0
    for layer, (inputs, outputs) in enumerate(zip(widths, widths[1:], strict=False)):
        for name, shape, size in (
            ("weight", [outputs, inputs], outputs * inputs),
            ("bias", [outputs], outputs),
        ):
            offsets = [8 * count, 8 * (count + size)]
            header[f"{2 * layer}.{name}"] = {
                "dtype": "F64",
                "shape": shape,
                "data_offsets": offsets,
            }
            count += size
    text = json.dumps(header).encode()
    values = [(i * 7 % 11 - 5) / 8 for i in range(count)]
    path.write_bytes(struct.pack(f"<Q{len(text)}s{count}d", len(text), text, *values))


def main():
    module, library, *compiler = sys.argv[1:]
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        calls, checks = sources()
        Path(folder, "calls.f90").write_text(calls)
        Path(folder, "checks.f90").write_text(checks)
        write_state_dict(Path(folder, "table.safetensors"), [2, 4, 5, 3])
        write_state_dict(Path(folder, "column.safetensors"), [1, 4, 5, 1])
        link = [f"-L{library}", f"-Wl,-rpath,{library}", "-lnnblas"]
        for arguments in (
            ["-c", module, "calls.f90"],
            ["-O0", "checks.f90", "calls.o", "nnblas.o", *link],  # slow to optimise
        ):
            subprocess.run([*compiler, *arguments], cwd=folder, check=True)
        titles = [*FORMS, "absent"]
        for title in titles:
            run = subprocess.run(["./a.out", title], cwd=folder, capture_output=True, text=True)
            refused = title in MAY_REFUSE and "no element type" in run.stdout
            if run.returncode != 0 and not refused:
                failures += 1
                print(f"{title}: {run.stdout.strip() or f'exit status {run.returncode}'}")
    print(f"{len(titles) - failures} of {len(titles)} forms pass")
    return failures > 0


if __name__ == "__main__":
    sys.exit(main())
