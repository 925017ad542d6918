"""Several notebooks at a time."""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from octlib.workflow.execute import Execution


def side_by_side(
    executions: Sequence[Execution], carry_out: Callable[[Execution], None], at_once: int, one_more: bool
) -> list[BaseException]:
    """Carry them out in order, and return their errors. An interrupt stops those that have begun.

    With `one_more`, the last starts along with the one before it, as it would otherwise end alone beside
    idle cores.
    """
    waiting = list(executions)
    futures: list[Future] = []
    with ThreadPoolExecutor(at_once + 1) as threads:
        try:
            while waiting:
                running = [future for future in futures if not future.done()]
                if len(running) < at_once + (one_more and len(waiting) == 1):
                    futures.append(threads.submit(carry_out, waiting.pop(0)))
                else:
                    wait(running, return_when=FIRST_COMPLETED)
            wait(futures)
        except KeyboardInterrupt:
            for execution in executions:
                execution.stop()
    return [error for future in futures if (error := future.exception())]
