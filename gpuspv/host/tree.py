"""The C of host code, as a tree of types, expressions and statements.

A node's last field is its form: the key under which `templates/host/forms.j2` spells it, with the
other fields as `{0}`, `{1}` and so on. Nodes are tuples, so a tree can be stored as JSON.
"""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias

Variable: TypeAlias = str


class Items(NamedTuple):
    """Nodes with commas or spaces between them."""

    items: tuple[Node, ...]
    form: Literal["list", "spaced"] = "list"


# ---- Types ----

TypeName = Literal[
    "void", "bool", "float", "double",
    "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
    "opaque", "string", "buffer_type", "memref", "binding_type", "unranked", "any_descriptor",
]  # fmt: skip


class Named(NamedTuple):
    form: TypeName


class Derived(NamedTuple):
    base: Type
    form: Literal["pointer", "constant"]


class Descriptor(NamedTuple):
    """A memref of MLIR's C interface."""

    rank: int
    form: Literal["descriptor"] = "descriptor"


class Record(NamedTuple):
    fields: Items
    form: Literal["record"] = "record"


class Declarator(NamedTuple):
    """A parameter with its name, or a record's field with its position."""

    type: Type
    name: str | int
    form: Literal["parameter", "field"]


Type: TypeAlias = Named | Derived | Descriptor | Record

# ---- Expressions ----

ConstantName = Literal[
    "true", "false", "null", "nothing", "int64_min",
    "ok", "argument_error", "program_error", "heap", "stack",
    "to_nearest_even", "to_nearest_away", "downward", "upward", "toward_zero",
]  # fmt: skip
UnaryOperator = Literal[
    "negate", "not", "low_bit", "positive", "increment", "address_of", "pointee", "size_of",
    "is_nan", "is_infinite", "is_finite", "is_normal", "as_descriptor", "as_unranked",
]  # fmt: skip
BinaryOperator = Literal[
    "plus", "minus", "times", "over", "and", "bit_and", "bit_or", "bit_xor", "set",
    "equal", "unequal", "less", "at_most", "greater", "at_least",
    "less_or_greater", "unordered", "wraps",
]  # fmt: skip


class Constant(NamedTuple):
    form: ConstantName


class Token(NamedTuple):
    """A number's digits, or the end of an enumerator's name."""

    text: str
    form: Literal["hexadecimal", "float_literal", "double_literal", "elements"]


class Text(NamedTuple):
    """A string literal, which may hold anything."""

    text: str
    form: Literal["text"] = "text"


class Unary(NamedTuple):
    operand: Expression
    form: UnaryOperator


class Binary(NamedTuple):
    left: Expression
    right: Expression
    form: BinaryOperator


class Select(NamedTuple):
    condition: Expression
    if_true: Expression
    if_false: Expression
    form: Literal["select"] = "select"


class Cast(NamedTuple):
    type: Type
    value: Expression
    form: Literal["cast"] = "cast"


class SizeOf(NamedTuple):
    type: Type
    form: Literal["size_of_type"] = "size_of_type"


class Member(NamedTuple):
    owner: Expression
    form: Literal["context", "rank", "offset", "sizes", "allocated", "aligned", "ranked", "buffer"]


class Element(NamedTuple):
    """An item of an array, a field of a record, or an entry of one of a memref's arrays."""

    owner: Expression
    position: Expression
    form: Literal["item", "member", "size", "stride", "extent"] = "item"


class Compound(NamedTuple):
    """A compound literal: an array, or the address of a temporary."""

    type: Type
    items: Items
    form: Literal["array", "mutable_array", "temporary"]


class Dimensions(NamedTuple):
    sizes: Items
    form: Literal["dim3"] = "dim3"


class Binding(NamedTuple):
    """The initialiser of a `gpuspv_binding`."""

    memref: Expression
    writes: Expression
    takes_offset: Expression
    reaches_outside: Expression
    form: Literal["binding"] = "binding"


class Call(NamedTuple):
    """A `runtime_call` is of `gpuspv_<function>`, unless the forms spell that function."""

    function: str | DispatchFunction
    arguments: Items
    form: Literal["call", "runtime_call", "math_float", "math_double"] = "call"


class DispatchFunction(NamedTuple):
    """A kernel's C function, whose name depends on the library."""

    module_key: Text
    kernel: Text
    form: Literal["kernel"] = "kernel"


class MayWrite(NamedTuple):
    """Whether a kernel may write an argument, which only its artefacts tell."""

    module_key: Text
    kernel: Text
    position: int
    form: Literal["writes"] = "writes"


Expression: TypeAlias = (
    int | Variable | Constant | Token | Text | Unary | Binary | Select | Cast | SizeOf | Member
    | Element | Compound | Dimensions | Binding | Call | MayWrite
)  # fmt: skip

# ---- Statements, each of one line ----


class Declaration(NamedTuple):
    name: Variable
    type: Type
    form: Literal["declare", "begin_array"] = "declare"


class Definition(NamedTuple):
    name: Variable
    type: Type
    value: Expression
    form: Literal["let"] = "let"


class StackMark(NamedTuple):
    """Declares a variable that remembers how far the call's stack of allocas reaches."""

    name: Variable
    call: Expression
    form: Literal["let_stack_top"] = "let_stack_top"


class Assignment(NamedTuple):
    target: Expression
    value: Expression
    form: Literal["assign", "copy_sizes"] = "assign"


class Simple(NamedTuple):
    """A statement with one operand. A `try` returns the status that it gets, if that is not OK."""

    operand: Expression
    form: Literal["do", "try", "return", "unused", "break_unless", "goto", "label", "array_item"]


class Require(NamedTuple):
    condition: Expression
    context: Expression
    status: Constant
    message: Text
    form: Literal["require"] = "require"


class Fail(NamedTuple):
    context: Expression
    message: Text
    form: Literal["fail"] = "fail"


class Branch(NamedTuple):
    """Opens a block."""

    selector: Expression
    form: Literal["if", "switch", "case"] = "if"


class IfEqual(NamedTuple):
    left: Expression
    right: Expression
    form: Literal["if_equal"] = "if_equal"


class For(NamedTuple):
    type: Type
    counter: Variable
    first: Expression
    end: Expression
    advance: Expression
    form: Literal["for"] = "for"


class Keyword(NamedTuple):
    form: Literal["begin", "end", "else", "default", "break", "forever", "end_array"]


Statement: TypeAlias = (
    Declaration | Definition | StackMark | Assignment | Simple | Require | Fail | Branch | IfEqual
    | For | Keyword
)  # fmt: skip
Node: TypeAlias = Type | Declarator | Expression | DispatchFunction | Items | Statement


class Line(NamedTuple):
    depth: int
    statement: Statement
