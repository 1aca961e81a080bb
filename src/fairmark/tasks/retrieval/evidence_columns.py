"""The columns of retrieval's evidence, as the manual lists them. Names that share a description have spaces between."""

TOPICS = {
    "algorithm case": "The run and the topic.",
    "retrieved relevant relevant_retrieved": "The numbers of documents that are retrieved, relevant, and both.",
    "judged@10 judged@30 judged@100": "The share of the first 10, 30 and 100 documents that were judged.",
    " ".join(f"IPrec@{tenths / 10:g}" for tenths in range(11)): "The interpolated precision at each level of recall.",
}
