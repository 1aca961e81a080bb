"""Image annotation: words for whole images.

1. `collections/` reads every kind of truth and submission into a `Collection`: pairs of an image and a word. Its
   `version_1.py` reads the truth of a challenge that keeps version 1 of the rules.
2. `truth.py` chooses the images and the vocabulary. Where the truth has two readings, `ambiguous_truth.py` decides by
   the submissions, but never in a challenge.
3. `entry.py` matches a submission with those, and `answers.py` and `cut.py` turn its scores into words. A large table
   of scores stays a matrix (`matrices.py`).
4. `evidence.py` writes what is true and what was given, and reads that back as arrays. From those, `counts.py` and
   `precision_curves.py` compute the metrics, each with its leave-one-out values in closed form.
5. `deciding.py` chooses the metric that decides the ranking.
"""
