"""Parallel work: on threads, in separate processes, or on a Dask cluster.

A public function makes one `Executor` from its `jobs`, `progress` and `scheduler`, and everything below takes that.
It uses threads, which start at once, and may hand their work to helper processes (`helpers.py`). Experiments use
`Processes`, because a user's code may hold the GIL or crash. All are spawned, as Polars and pykdtree hang in a
forked child.

Work marked `portable` may go to a cluster (`cluster.py`). It is pickled with the paths that it names (`payload.py`),
so it must not change any object. `serialization.py` has hooks for what pickling would get wrong.
"""
