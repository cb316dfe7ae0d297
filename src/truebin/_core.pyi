"""Declares the native core, which is built from native/bindings.

An argument `type` is an index into `TYPES`. A `view` is a tuple that describes the strided arrays
of one call; native/bindings/view.hpp defines it. `right` says that bins are closed on the right.
"""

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
    """A table of thresholds for one number type, and a verified method to locate values in it."""

    @staticmethod
    def from_range(type: int, lo: float, hi: float, bins: int, right: bool, /) -> Binning:
        """Applies the exact rule to equally wide bins from `lo` to `hi`."""
    @staticmethod
    def from_lattice(type: int, low: float, high: float, bins: int, right: bool, /) -> Binning:
        """Makes the bins of a growing axis, whose outer edges are `low` and `high`."""
    @staticmethod
    def from_edges(type: int, edges: _Array, right: bool, /) -> Binning:
        """Makes bins from an ascending float64 vector of edges."""
    @staticmethod
    def from_thresholds(
        type: int, thresholds: _Array, bins: int, first: float, last: float, /
    ) -> Binning:
        """Takes thresholds that the caller has computed: float64 for floats, and else int64.

        `first` and `last` are the outer edges, from which a value's bin is guessed.
        """
    @staticmethod
    def from_routes(
        type: int, thresholds: _Array, routes: _Array, bins: int, first: float, last: float, /
    ) -> Binning:
        """Takes thresholds for integer data, and in `routes` the bin of each slot, or -1."""
    def edges(self) -> _Array: ...
    def thresholds(self) -> _Array:
        """Returns the lowest value past each edge, up to the last that some value reaches.

        They are float32, float64, or int64 (less 2**63 for uint64 data). The number of thresholds
        that a value reaches, once converted to that type, is its slot: 0 below the range, then one
        for each bin, then one above the range.
        """
    @property
    def bins(self) -> int: ...
    @property
    def exact_width(self) -> float: ...
    @property
    def method(self) -> int: ...

def as_typed(number: float, single: bool, /) -> tuple[int, int, int]:
    """Returns `(m, a, b)`, such that a float stands for exactly `m * 2**a * 5**b`.

    0.1, for example, stands for one tenth. `single` reads the float at float32's precision.
    """

def lattice(
    lowest: float, highest: float, bins: int, right: bool, from_zero: bool, /
) -> tuple[int, int, int]:
    """Finds the bins of a growing axis that hold `lowest` and `highest`.

    Returns the number of the first bin, the exponent of the bins' width, and how many are in use.
    """

def thresholds_by_slice(
    type: int, lows: _Array, highs: _Array, on_lattice: bool, bins: int, right: bool, /
) -> tuple[_Array, _Array, str, _Array, _Array, _Array]:
    """Builds the thresholds for each slice's pair of bounds, without counting anything.

    Returns a row of thresholds for each slice, as `from_thresholds` takes them; how many in each
    row some value can reach; the name of the narrowest type in which values can be compared with
    them all; and the last three results of `count_by_slice`.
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
    """Counts a view, with one binning for each dimension.

    Returns the cells of each field by name, and the extents that `measured` asks for. Each entry
    of `measured` holds the arguments `dimension`, `by_sign` and `headroom` of `extents`.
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
) -> tuple[_Counted, _Array, _Array, _Array]:
    """Counts one dimension, in equally wide bins between each slice's own bounds.

    Returns the result of `count`, and then for each slice its edges, whether they are float32, and
    its `exact_width`. If `on_lattice` is set, the rows of edges are empty.
    """

def indices(
    view: _View, binning: Binning, clamps: bool, index_size: int, threads: int, /
) -> tuple[_Array, int, int, bool]:
    """Returns the bin of each value, as integers of `index_size` bytes.

    Also returns the lowest and the highest index, and whether any value was missing.
    """

def extents(
    view: _View, dimension: int, by_slice: bool, by_sign: bool, headroom: float, threads: int, /
) -> tuple[_Array, _Array]:
    """Returns the lowest and the highest values of one dimension."""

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
    """Finds the values of given ranks in each cell, as integer keys that sort like the values.

    Without binnings a cell is a slice. With them it is one bin of one slice, and the view's
    summarised values are ranked. Keys outside `lowest` and `highest` are left out.

    The ranks that are wanted depend on how many values a cell has, so `ranks` has a row for each
    of the ascending `counts`. A cell with any other count gets no keys.

    Returns each cell's count, its keys, and whether every cell has the last of the `counts`.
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
    """Counts the buckets of windows of keys, which answers a `WindowsQuestion`.

    `starts` has a row for each cell. If `marks` is set, the second result flags the values that
    lie in a window.
    """

def interpolate(keys: _Array, kind: str, fractions: _Array, /) -> _Array:
    """Returns the numbers that lie `fractions` of the way between pairs of rows of keys."""

def add(field: str, first: _Array, second: _Array, /) -> _Array:
    """Returns the merged cells of one field of two storages."""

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
    """Returns each point's index in a row of cells with flow, or the row's length if skipped."""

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
    """Carries out the `assignments`, and then adds the points in place to cells with flow.

    There is a binning for each dimension, or with `by_slice` for each slice. Each of the `limits`
    holds four arguments of `extents`, followed by the lows and highs that values must stay within.
    Returns False, and changes nothing, if a value passes a limit or an integer sum would overflow.
    """

def key_of(arguments: object, record_type: type, /) -> bytes | None:
    """Returns a cache key for `arguments` that reflects their types and values, or else None.

    It supports Python's and NumPy's numbers, text, types, sequences and small arrays. An instance
    of `record_type` is keyed by its attributes.
    """

def plain_operands(
    coordinates: tuple[Any, ...], weights: object, where: object, with_shape: bool, /
) -> tuple[bytes, tuple[int, ...], tuple[Any, ...], Any, Any] | None:
    """Describes plain ndarrays that all have one shape, and returns None for anything else.

    Returns a key for their types, which includes the shape if `with_shape` is set; the shape; and
    the coordinates, `weights` and `where` as the operands of a view.
    """

def plain_histogram(
    values: object, bins: object, range: object, density: bool, weights: object, /
) -> tuple[_Array, _Array] | None:
    """Runs the fast path of `histogram`. Returns None if Python must handle the call."""

def open_xla_handler(
    serve: Callable[[bytes, list[memoryview], list[memoryview]], None], /
) -> object:
    """Returns a capsule with the handler of XLA's custom calls, which passes them to `serve`."""

def close_xla_handler() -> None:
    """Makes further custom calls fail, and waits for the running ones, before Python exits."""

def last_strategy() -> int:
    """Returns the index in `STRATEGIES` that the latest count used. This is for tests."""

def isa() -> str: ...
def isas() -> list[str]: ...
def use_isa(name: str, /) -> bool: ...
def threads() -> int: ...
def set_threads(threads: int, /) -> None: ...
def in_standard_float_mode(
    work: Callable[..., _T], arguments: tuple[Any, ...], keywords: dict[str, Any], /
) -> _T:
    """Calls `work` in the processor's standard floating-point mode, and restores the mode."""

def tuning() -> dict[str, int]: ...
def tune(fields: Mapping[str, int], /) -> None: ...
