"""The options, which have the names and meanings of the command's flags."""

from collections.abc import Collection, Mapping
from typing import Any, Literal, TypeAlias, TypedDict, get_args

from ._arrays import Array, columns, library_of, unknowns
from ._reports import require
from ._runtime import contexts, native, threads_to_take
from ._sparse import Matrix, split

Method: TypeAlias = Literal[
    "auto", "chol", "ldl", "lu", "qr", "tri", "cg", "gmres", "bicgstab", "minres", "lsmr"
]
Ordering: TypeAlias = Literal["auto", "none", "symrcm", "symamd", "metis", "nd"]
Backend: TypeAlias = Literal["auto", "cpu", "gpu"]
Query: TypeAlias = Literal["logdet", "inverse", "factors"]  # in the order of the library's bits


class QueryOptions(TypedDict, total=False):
    """Those that each question to the factors may change."""

    digits: int


class SolveOptions(QueryOptions, total=False):
    """Those that each solve may change."""

    force: bool
    cond: bool
    tol: float
    maxit: int


class Options(SolveOptions, total=False):
    """Those that an analysis takes, beside the four that have parameters of their own."""

    precision: Literal["double", "single", "mixed"]
    preconditioner: Literal["auto", "none", "jacobi", "sgs", "ic", "ilu", "parilu", "amg"]
    spmv: Literal["auto", "csr", "coo", "bsr", "ell", "sell"]
    threshold: float
    fill: int
    sweeps: int
    restart: int
    lower: Matrix
    upper: Matrix
    coords: Array
    modes: Array
    perm: Array
    singular: bool
    wanted: Query | Collection[Query]
    device: int
    memory: int
    gpu_memory: int


def refuse_others(given: Mapping[str, Any], known: Any) -> None:  # noqa: ANN401
    """The extension knows more options than any one call may be given."""
    for name in given:
        if name not in known.__optional_keys__:
            raise TypeError(
                f"{name!r} is not among the options here: {', '.join(sorted(known.__optional_keys__))}"
            )


def _bits(wanted: Query | Collection[Query]) -> int:
    names, known = {wanted} if isinstance(wanted, str) else set(wanted), get_args(Query)
    if not names.issubset(known):
        raise ValueError(f"`wanted` is {wanted!r}, but may name only {', '.join(map(repr, known))}")
    return sum(1 << known.index(name) for name in names)


def settle(
    method: Method,
    ordering: Ordering,
    backend: Backend,
    threads: int | None,
    options: Options,
    *arrays: Array,
) -> tuple[object, dict[str, Any]]:
    """The context, and the options as the extension takes them. Work goes to the GPU that holds an array."""
    refuse_others(options, Options)
    settings: dict[str, Any] = {"method": method, "ordering": ordering, "backend": backend, **options}
    devices = [found for array in arrays if (found := library_of(array).device(array)) is not None]
    if devices and backend == "auto":
        settings["backend"] = "gpu"
    for name in ("lower", "upper"):
        if settings.get(name) is not None:
            pattern, values = split(settings[name], f"`{name}`")
            settings[name] = pattern.export(values)
    for name in ("coords", "modes"):
        if settings.get(name) is not None:
            settings[name] = columns(settings[name], f"`{name}`")
    if settings.get("perm") is not None:
        settings["perm"] = unknowns(settings["perm"], "`perm`")
    if settings.get("wanted") is not None:
        settings["wanted"] = _bits(settings["wanted"]) or None
    device = settings.pop("device", None)
    if device is None:
        device = devices[0] if devices else 0
    memory, gpu_memory = settings.pop("memory", None), settings.pop("gpu_memory", None)
    key = threads_to_take(threads or 0), device, memory or 0, gpu_memory or 0
    if key not in contexts:
        contexts[key] = require(native.create_context(*key), (0, 0))
    return contexts[key], settings
