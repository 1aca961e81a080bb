"""The sizes past which boxes are refused. COCO's validation set has 5,000 images, and a submission 500,000 boxes."""

# Boxes
#: A file
MAX_BOX_BYTES = 2**30
#: Boxes in the truth, or in one submission
MAX_BOXES = 10_000_000
#: Boxes in one image
MAX_IMAGE_BOXES = 20_000
#: Classes
MAX_CLASSES = 10_000
#: Pairs of a prediction and a true object in the same image
MAX_BOX_PAIRS = 500_000_000
#: Such pairs that overlap enough to match
MAX_OVERLAPS = 20_000_000
#: The total length of one mask's polygons, in pixels
MAX_OUTLINE = 10_000_000
