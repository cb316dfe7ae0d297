"""The native core, built from native/bindings."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar, final

from numpy.typing import NDArray

_T = TypeVar("_T")
_Array: TypeAlias = NDArray[Any]
_View: TypeAlias = tuple[Any, ...]
_Counted: TypeAlias = tuple[dict[str, _Array], list[tuple[_Array, _Array]]]

MAX_BINS: int
METHODS: tuple[str, ...]
STRATEGIES: tuple[str, ...]
TYPES: tuple[str, ...]
VERSION: str

@final
class Binning:
    """A table of thresholds for one number type, with the method that is proven right for it."""

    @staticmethod
    def from_range(type: int, lo: float, hi: float, bins: int, right: bool, /) -> Binning: ...
    @staticmethod
    def from_lattice(type: int, low: float, high: float, bins: int, right: bool, /) -> Binning: ...
    @staticmethod
    def from_edges(type: int, edges: _Array, right: bool, /) -> Binning: ...
    @staticmethod
    def from_thresholds(
        type: int, thresholds: _Array, bins: int, first: float, last: float, /
    ) -> Binning: ...
    @staticmethod
    def from_routes(
        type: int, thresholds: _Array, routes: _Array, bins: int, first: float, last: float, /
    ) -> Binning: ...
    def edges(self) -> _Array: ...
    def thresholds(self) -> _Array:
        """The lowest value past each edge, up to the last that some value reaches.

        They are float32, float64, or int64 (less 2**63 for uint64 data). Converting the data to
        that type and counting the thresholds that it reaches gives its place: 0 below the range,
        then the bins, then above.
        """
    @property
    def bins(self) -> int: ...
    @property
    def exact_width(self) -> float: ...
    @property
    def method(self) -> int: ...

def as_typed(number: float, single: bool, /) -> tuple[int, int, int]: ...
def lattice(
    lowest: float, highest: float, bins: int, right: bool, from_zero: bool, /
) -> tuple[int, int, int]: ...
def thresholds_by_slice(
    type: int, lows: _Array, highs: _Array, on_lattice: bool, bins: int, right: bool, /
) -> tuple[_Array, _Array, str, _Array, _Array, _Array]:
    """Returns a row of thresholds for each pair of bounds, as `from_thresholds` takes them.

    Then come the number in each row that some value reaches, the narrowest type in which values can
    meet them all, and the edges as from `count_by_slice`.
    """

def count(
    view: _View,
    binnings: tuple[Binning, ...],
    flow: bool,
    fields: Sequence[str],
    measured: tuple[tuple[int, bool, float], ...],
    threads: int,
    /,
) -> _Counted:
    """Returns the cells of each field, and for each slice the extents that are `measured`.

    Each of those is asked for by the dimension, `by_sign` and `headroom` that `extents` takes.
    """

def count_by_slice(
    view: _View,
    lows: _Array,
    highs: _Array,
    on_lattice: bool,
    bins: int,
    right: bool,
    flow: bool,
    fields: Sequence[str],
    measured: tuple[tuple[int, bool, float], ...],
    threads: int,
    /,
) -> tuple[_Counted, _Array, _Array, _Array]: ...
def indices(
    view: _View, binning: Binning, clamps: bool, index_size: int, threads: int, /
) -> tuple[_Array, int, int, bool]: ...
def extents(
    view: _View, dimension: int, by_slice: bool, by_sign: bool, headroom: float, threads: int, /
) -> tuple[_Array, _Array]: ...
def select(
    view: _View,
    binnings: tuple[Binning, ...],
    lowest: int,
    highest: int,
    counts: _Array,
    ranks: _Array,
    threads: int,
    /,
) -> tuple[_Array, _Array, bool]:
    """Returns each cell's count, its keys of some ranks, and whether all have the last count.

    `ranks` has a row for each of the ascending `counts`. A cell with another count gets no keys.
    With binnings each bin of each slice is a cell, and the summarised values are ranked. Keys
    outside `lowest` and `highest` are left out.
    """

def count_windows(
    view: _View,
    binnings: tuple[Binning, ...],
    lowest: int,
    highest: int,
    starts: _Array,
    bits: int,
    shift: int,
    marks: bool,
    threads: int,
    /,
) -> tuple[_Array, _Array | None]:
    """Answers a `WindowsQuestion`. `starts` has a row for each cell.

    If it `marks` them, it also returns a row that flags the values which lie in a window.
    """

def interpolate(keys: _Array, kind: str, fractions: _Array, /) -> _Array:
    """Returns the numbers at `fractions` of the way between each two rows of keys."""

def add(field: str, first: _Array, second: _Array, /) -> _Array: ...
def moved(
    field: str,
    cells: _Array,
    sizes: Sequence[int],
    dimension: int,
    new_size: int,
    moves: _Array,
    flow: bool,
    clamps: bool,
    /,
) -> _Array:
    """Returns new cells, with the bins of one axis added to those that `moves` send them to."""

def cells(view: _View, binnings: tuple[Binning, ...], /) -> _Array:
    """Returns each point's place in a row of cells with flow, or one past them if it is skipped."""

def fill(
    view: _View,
    binnings: tuple[Binning, ...],
    by_slice: bool,
    counts: _Array,
    squares: _Array | None,
    limits: Sequence[tuple[int, bool, bool, float, _Array, _Array]],
    assignments: Sequence[tuple[Any, Any, Any]],
    /,
) -> bool:
    """Adds the points to cells with flow in place, right after making the assignments.

    The binnings are those of each dimension, or `by_slice` of each slice. A limit is the arguments
    of `extents` with its results. It returns False, and has changed nothing, if values pass their
    limits or a sum of integers would overflow.
    """

def key_of(arguments: object, record_type: type, /) -> bytes | None:
    """Returns bytes that differ for arguments of other types or values, or None if it cannot.

    It knows Python's and NumPy's numbers, text, types, sequences and small arrays. An instance of
    `record_type` stands for its attributes.
    """

def plain_operands(
    coordinates: tuple[Any, ...], weights: object, where: object, with_shape: bool, /
) -> tuple[bytes, tuple[int, ...], tuple[Any, ...], Any, Any] | None:
    """Describes plain ndarrays of one shape, and returns None for anything else.

    The results are a key for their types, which `with_shape` holds the shape too, then the shape,
    and then the arrays as the operands of a view.
    """

def plain_histogram(
    values: object, bins: object, range: object, density: bool, weights: object, /
) -> tuple[_Array, _Array] | None: ...
def open_xla_handler(
    serve: Callable[[bytes, list[memoryview], list[memoryview]], None], /
) -> object: ...
def close_xla_handler() -> None: ...
def last_strategy() -> int: ...
def isa() -> str: ...
def isas() -> list[str]: ...
def use_isa(name: str, /) -> bool: ...
def threads() -> int: ...
def set_threads(threads: int, /) -> None: ...
def in_standard_float_mode(
    work: Callable[..., _T], arguments: tuple[Any, ...], keywords: dict[str, Any], /
) -> _T: ...
def tuning() -> dict[str, int]: ...
def tune(fields: Mapping[str, int], /) -> None: ...
