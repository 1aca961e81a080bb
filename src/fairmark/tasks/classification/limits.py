"""The sizes past which input is refused. ImageNet's validation set has 50,000 images of 1,000 classes."""

# Classification
#: A table
MAX_CLASS_TABLE_BYTES = 4 * 2**30
#: Cases
MAX_CASES = 5_000_000
#: Classes. With `--costs`, the limit is 1,000.
MAX_CLASSES = 25_000
#: Cases times classes, in a submission that has a column for each class
MAX_CLASS_SCORES = 200_000_000

# These refuse nothing, but change what is kept.
MOST_PLAIN_SCORES = 2_000_000  # cases times classes; past this, the evidence packs the order of the scores
MANY_IN_A_CLASS = 1_000  # cases; if every class has so many, an area is resampled through its slopes
MOST_LISTED_CLASSES = 100  # that get values of their own beside the mean
