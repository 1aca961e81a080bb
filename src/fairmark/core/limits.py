"""The sizes past which input is refused. A whole-body CT has about 0.5 billion voxels and 120 labels.

In every `limits.py`, a group starts with its title, and `#:` describes the limit below it. The manual lists both.
"""

# Any file
#: The size of a zip file, which is read without unpacking it to disk
MAX_ZIP_BYTES = 100 * 10**9
#: Files in a zip file
MAX_ZIP_FILES = 1_000_000
#: A list, a file of label names, or any other text that has no limit of its own
MAX_TEXT_BYTES = 256 * 2**20
#: A TOML file
MAX_TOML_BYTES = 2**20
#: A workbook
MAX_WORKBOOK_BYTES = 256 * 2**20  # about 6 million cells
#: Cells in a sheet, filled or not, from A1 to its last row and column
MAX_WORKBOOK_CELLS = 10_000_000

# Label maps
#: Voxels in a volume
MAX_VOXELS = 4_000_000_000
#: Voxels along one axis
MAX_SIDE = 1_000_000  # three coordinates must fit one 64-bit key
#: Pixels in a 2D image, including an image whose descriptors are computed
MAX_PIXELS = 170_000_000  # it is decoded whole
#: A file's header, which is everything before its voxels
MAX_HEADER_BYTES = 64 * 2**20
#: Voxels in the bounding box of a mask, for `cldice`
MAX_THINNED_VOXELS = 1_000_000_000  # thinning holds a few bytes for each
#: Labels in a file
MAX_LABELS = 2_000
#: Labels in a file, with `--instances labels`
MAX_INSTANCES = 100_000
#: The value of a label
MAX_LABEL = 2**32 - 1
#: A DICOM SEG file
MAX_DICOM_BYTES = 2 * 2**30  # it is read whole
#: Frames in a DICOM SEG
MAX_DICOM_FRAMES = 200_000
#: A DICOM RTSTRUCT file
MAX_RTSTRUCT_BYTES = 256 * 2**20  # about 10 million points
#: Contours in an RTSTRUCT
MAX_CONTOURS = 200_000
#: Tests of a pixel against an edge, to fill those contours. A body's outline needs about 5 million for each slice.
MAX_CONTOUR_TESTS = 50_000_000_000

# Detection
#: A file of lesions or marks
MAX_POINT_BYTES = 512 * 2**20  # 5 million of LUNA16's rows
#: A coordinate or a size, in mm. The coordinates of landmarks have the same limit.
MAX_COORDINATE = 10_000_000
#: Lesion sites
MAX_SITES = 200
#: Pairs of a lesion and a mark that lies inside it
MAX_HITS = 20_000_000
#: Lesions times marks, in one group of lesions that overlap and compete for the same marks
MAX_RIVALRY = 25_000_000
#: Blobs in a detection map, or lesions in a mask
MAX_BLOBS = 5_000  # all pairs of a lesion and a blob then fit within MAX_RIVALRY
#: Runs of consecutive voxels with the same value, in such a map or mask
MAX_MAP_RUNS = 1_000_000  # a lesion has a few hundred

# Retrieval
#: A file with a run or qrels
MAX_RUN_BYTES = 4 * 2**30  # about 100 million lines
#: One line of such a file
MAX_LINE_BYTES = 512 * 2**20  # JSON is often one line
#: A relevance grade, above or below 0
MAX_GRADE = 1_000_000
#: Documents in one topic's preference judgements
MAX_PREFERRED = 10_000  # each pair of them is compared

# Annotation
#: A file of labels or scores
MAX_LABEL_BYTES = 2**30
#: Words in a file
MAX_WORDS = 500_000
#: True words of the scored images. Each is a target in the ranking.
MAX_SCORED_WORDS = 10_000
#: Pairs of an image and a word that have a score or were not judged. For a model, it is images times words.
MAX_WORD_CELLS = 50_000_000
#: Folds
MAX_FOLDS = 1_000
#: Pixels in an image that is described with `--native-size`
MAX_NATIVE_PIXELS = 25_000_000  # SIFT takes 250 bytes for each
#: An `.npz` file of precomputed features
MAX_FEATURE_BYTES = 8 * 2**30
#: Training images of an SVM with the `rbf` kernel. At the limit, the kernel matrix takes 3.2 GB.
MAX_KERNEL_IMAGES = 20_000
#: The feature cache. Nothing is refused: it drops the features that were used longest ago.
MAX_CACHE_BYTES = 10 * 10**9

# Baselines
#: Voxels in a scan. The viewer has the same limit, since both hold the whole scan in memory.
MAX_SCAN_VOXELS = 1_000_000_000
#: Voxels in a scan after a baseline has resampled it
MAX_WORKING_VOXELS = 50_000_000
#: Terms in an ontology
MAX_TERMS = 1_000_000
#: Links from a term to its most distant ancestor
MAX_DEPTH = 200
#: Findings in one case
MAX_FINDINGS = 1_000  # all pairs of its terms are linked

# Ranking
#: A table of scores
MAX_TABLE_BYTES = 2 * 2**30
#: Algorithms x cases x targets x metrics, whether or not each has a score
MAX_SCORES = 100_000_000
#: Algorithms in one collection
MAX_ALGORITHMS = 1_000
#: Pairs of algorithms that are tested for one target. With more, there are tests only with `--against`.
MAX_PAIRS = 20_000  # all pairs of 200 algorithms
#: Resamples
MAX_RESAMPLES = 100_000
#: Subgroups in one column
MAX_SUBGROUPS = 200
#: Raters
MAX_RATERS = 50  # each is scored against each
#: Cases in a planned study
MAX_PLANNED_UNITS = 10_000_000

# The viewer
#: Characters in the note on a flagged case
MAX_NOTE_LENGTH = 2_000
