"""Ranks, confidence intervals, tests and stability. This reads `Scores`, and knows no task by name.

1. `gathering/` turns the inputs into one `Scores` for each collection.
2. `Standings` has a `Division` for each group of algorithms and cases that is ranked separately. A division has a
   `Contest` for each metric, which has a `Leaderboard` for each target. `consensus.py` averages their ranks.
3. A scheme turns a contest's `MetricSample` into one whose cases combine into the ranked value. To add one, edit
   `schemes.py`, name it in `core/ranking_rules.py`, and describe it in `report/methods.py`.
4. The bootstrap then needs only case weights: for a mean, one matrix product per algorithm. `intervals.py` reads its
   draws, and `units.py` says which cases are drawn together.
5. The randomisation test also needs only case weights, over two algorithms' cases laid end to end. Means and medians
   have faster paths, which the tests compare with SciPy. `differences.py` pairs each test with its estimate, and
   `comparisons.py` corrects for the number of pairs and makes each interval agree with its test. Every pair is tested,
   but an interval is worked out only when it is shown.

A training run is called a *repeat*. Tasks score each like an algorithm, and `Scores.repeats` says whose it is.
`repeats.py` averages them by algorithm, and measures how much they differ.

Only `--test` loads `scipy.stats`, which takes half a second.
"""
