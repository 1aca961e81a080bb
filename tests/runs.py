"""Small runs and judgements, and short ways to score them."""

import random

import fairmark
from tests.support import write

# Topic 1 ranks a (relevant), b (not), x (unjudged) and c (grade 2), and misses e. Topic 2 ranks b (not) and a.
QRELS = "1 0 a 1\n1 0 b 0\n1 0 c 2\n1 0 d 0\n1 0 e 1\n2 0 a 1\n2 0 b 0\n"
RUN = "1 Q0 a 1 4.5 t\n1 Q0 b 2 3 t\n1 Q0 x 3 2 t\n1 Q0 c 4 -1e-1 t\n2 Q0 b 1 0.9 t\n2 Q0 a 2 0.8 t\n"
AP = {"1": (1 + 2 / 4) / 3, "2": 1 / 2}


def scored(run=RUN, qrels=QRELS, metrics="map", **options):
    """Text and bytes are written to files first."""
    qrels, run = (
        write(name, given) if isinstance(given, str | bytes) else given
        for name, given in (("qrels", qrels), ("run", run))
    )
    return fairmark.score_retrieval(qrels, run, metrics=metrics, **options)


def by_topic(scores, metric=None):
    return dict(scores.table().filter(metric=metric or str(scores.metrics[0]))["case", "value"].rows())


def random_case(seed, topics=25):
    """Qrels with graded and negative judgements, and a run with exact ties and ties in single precision alone."""
    chance, qrels, run = random.Random(seed), {}, {}
    for topic in map(str, range(topics)):
        ids = [
            f"{chance.choice('dDé_')}{'long-identifier-' * (n % 2)}{n}" for n in range(chance.choice([2, 5, 12, 60]))
        ]
        grades = chance.choice([[0, 1], [0, 0, 1, 2, 3], [-2, -1, 0, 1, 2], [1, 4], [0]])
        qrels[topic] = {d: chance.choice(grades) for d in chance.sample(ids, chance.randint(1, len(ids)))}
        qrels[topic]["unretrieved"] = chance.choice([0, 1])  # pytrec_eval crashes on a topic of negative grades alone
        run[topic] = {
            d: chance.choice([chance.randint(-1, 2), chance.random(), 1 + 2e-7 * chance.random()])
            for d in chance.sample(ids, chance.randint(1, len(ids)))
        }
    return qrels, run


def run_lines(run):
    return [f"{topic} Q0 {d} 0 {score!r} tag\n" for topic, own in run.items() for d, score in own.items()]


def qrels_lines(qrels):
    return [f"{topic} 0 {d} {grade}\n" for topic, own in qrels.items() for d, grade in own.items()]


def ordered(scores):
    """One topic's documents by trec_eval 10's rule."""
    return sorted(scores, key=lambda d: (scores[d], d.encode()), reverse=True)
