"""The columns of annotation's evidence, as the manual lists them."""

WORDS = {
    "algorithm case word": "There is a row for each word that is true for the image, was predicted for it, or was not "
    "judged for it. If `map` is scored, there is also a row for each word that has a score.",
    "truth": "Whether the word is true for the image. It is empty if the word was not judged.",
    "given": "Whether the word was predicted.",
    "score": "The score as submitted.",
}
