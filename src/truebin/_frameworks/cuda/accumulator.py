"""One fill of a `Histogram`, counted on the GPU. Only its totals go to the host."""

from __future__ import annotations

from truebin._accumulator import fill
from truebin._accumulator.spans import HEADROOM, GrowingSpan, Span
from truebin._accumulator.state import State
from truebin._arrays.number_type import Array
from truebin._backends import cpu
from truebin._backends.cuda import operations
from truebin._backends.cuda.delivery import deliver
from truebin._backends.cuda.operations import FLOW_SLOTS
from truebin._backends.cuda.table import table_of
from truebin._float_mode import with_subnormals
from truebin._frameworks.cuda import intake


@with_subnormals
def accumulate(span: Span, values: object, weights: object, where: object) -> State:
    """What `fill.state_of` is for host arrays."""
    with intake.queue_for(values) as queue:
        array = intake.read(queue, values, "values")
        selection = intake.select(queue, [array], weights=weights, where=where)
        if isinstance(span, GrowingSpan):
            span = fill.span_holding(span, *operations.extents(queue, selection, headroom=HEADROOM))
        table = table_of([span.binning(array.type)], array.type)

        def bins_and_flow(*, squares: bool) -> tuple[Array, Array]:
            totals = operations.count(queue, selection, [table], outside="keep", squares=squares)
            slots = queue.download(deliver(queue, totals))
            return slots[FLOW_SLOTS:], slots[:FLOW_SLOTS]

        squared = (None, None) if weights is None else bins_and_flow(squares=True)
        return fill.state_from(span, cpu.Totals(*bins_and_flow(squares=False), *squared))
