"""The methods section, in the order of the BIAS reporting guideline (Maier-Hein et al., 2020)."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from fairmark import __version__
from fairmark.challenge.paper import participation
from fairmark.challenge.paper.record import PhaseRecord, Record
from fairmark.challenge.spec import Scoring
from fairmark.core.combine import ALL
from fairmark.core.errors import count, some
from fairmark.ranking.standings import Standings
from fairmark.report.methods import methods
from fairmark.report.verdict import verdict

TO_WRITE = "TO WRITE"
SOURCE = (
    "Maier-Hein, Reinke, Kozubek and others: BIAS: Transparent reporting of biomedical image analysis challenges. "
    "Medical Image Analysis 66 (2020), 101796."
)


@dataclass(frozen=True)
class Item:
    title: str
    known: Iterable[str] = ()  # paragraphs
    missing: str = ""  # what the organisers must write


def sections(record: Record, scoring: Scoring, ranked: Mapping[str, Standings]) -> dict[str, list[Item]]:
    """`ranked` has the ranking of each closed phase with results, by the phase's name."""
    return {
        "Challenge organisation": list(_organisation(record, scoring)),
        "Mission of the challenge": list(_mission(record)),
        "Challenge data sets": list(_data(record)),
        "Assessment methods": list(_assessment(record, scoring, ranked)),
        "Challenge outcome": list(_outcome(record, ranked)),
    }


def _organisation(record: Record, scoring: Scoring) -> Iterator[Item]:
    phases, organisers, address = record["phases"], record["organisers"], record["address"]
    yield Item("Challenge name", [f"The challenge was called “{record['title']}”."], "Its acronym, if it has one.")
    yield Item(
        "Organisers",
        [f"On the site, it was organised by {some(organisers, len(organisers))}."] * bool(organisers),
        "The whole organising team with affiliations, and whom to contact.",
    )
    still_open = [phase["title"] for phase in phases if not phase["is_closed"]]
    yield Item(
        "Life cycle",
        [f"It had {count(len(phases), 'phase')}." + f" Not closed yet: {some(still_open, 20)}." * bool(still_open)],
        "Whether this was a single event, will be repeated, or stays open.",
    )
    yield Item(
        "Venue and platform",
        [f"It ran on fairmark, at {address}." if address else "It ran on fairmark."],
        "The conference or workshop that it belonged to." + " The address of its site." * (not address),
    )
    public = "Every result was public." if record["publish_all"] else "Each team chose which results to publish."
    policies = [
        "An organiser approved each entrant. Each submission had a field for the external data that it used.",
        public * any(not phase["is_final"] for phase in phases),
        "In a final phase, the one submission of each team that counted was made public." * _has_final(phases),
        "The organisers' own submissions were marked as baselines, and had no quota.",
    ]
    yield Item(
        "Participation policies",
        [" ".join(filter(None, policies))],
        "Whether methods had to be fully automatic; which training data were allowed; whether members of the "
        "organisers' institutes could enter; the awards; and who may be an author, or publish separately.",
    )
    feedback = (
        "their score on each case" if record["case_scores"] else "their summary scores, but not those of single cases"
    )
    lacking = "A submission that lacked a case was rejected." * scoring.rejects_missing
    general = f"Teams could see {feedback}. A submission that could not be read was rejected, and cost no quota."
    yield Item("Submission method", [*map(_submitting, phases), f"{general} {lacking}".strip()])
    yield Item("Schedule", map(_schedule, phases), "When the training data were released, and the date of the event.")
    yield Item(
        "Ethics approval", missing="The body that approved it, the date and the reference; or why none is needed."
    )
    agreement = ["Entrants had to accept a data usage agreement."] * record["has_agreement"]
    yield Item(
        "Data usage agreement",
        [*agreement, *(f"“{paragraph}”" for paragraph in record["agreement"])],
        "The licence of the data, and how others may use them after the challenge.",
    )
    yield Item(
        "Code availability",
        [f"This analysis was made with fairmark {__version__}."],
        "Where the teams' code can be found."
        + f" Also the code of your custom metrics: {some(metric.name for metric in scoring.custom)}."
        * bool(scoring.custom),
    )
    yield Item(
        "Conflicts of interest",
        missing="The funding and the sponsors, and everyone who had access to the test cases' labels, and when.",
    )


def _has_final(phases: Iterable[PhaseRecord]) -> bool:
    return any(phase["is_final"] for phase in phases)


def _submitting(phase: PhaseRecord) -> str:
    sentences = [
        f"{phase['title']}: teams submitted {'programs' if phase['code'] else 'their results as files'}.",
        phase["code"],
        "They were given the images alone, without the terms of the reports." * phase["image_only"],
        f"Each team had {phase['quota']}.",
        "The submission that a team chose counted, or else its last."
        if phase["is_final"]
        else "Each team's best public submission counted, so teams that made many may have optimistic scores.",
    ]
    return " ".join(filter(None, sentences))


def _schedule(phase: PhaseRecord) -> str:
    labels = {"opening": phase["opens"], "deadline": phase["closes"], "scores shown from": phase["reveal"]}
    dates = "; ".join(f"{label} {date}" for label, date in labels.items() if date) or "no dates were set"
    seen = f" Teams had seen their scores before the organisers hid them again on {phase['hidden_again']}."
    return f"{phase['title']}: {dates}." + seen * bool(phase["hidden_again"])


def _mission(record: Record) -> Iterator[Item]:
    yield Item(
        "Field of application",
        [f"“{paragraph}”" for paragraph in record["description"]],
        "What the methods are for, such as diagnosis, screening or planning an intervention."
        + " The quotation is from the challenge's page." * bool(record["description"]),
    )
    yield Item("Task category", [f"The task was {record['task']}."])
    yield Item("Cohorts", missing="The intended patients, and the patients that the data came from.")
    yield Item("Imaging modalities", missing="The imaging techniques.")
    yield Item("Context information", missing="What entrants were told about each image and each patient.")
    targets = list(dict.fromkeys(t for phase in record["phases"] for t in phase["metadata"]["targets"] if t != ALL))
    yield Item(
        "Target entities",
        [f"Scores were given for {count(len(targets), 'target')}: {some(targets, 40)}."] * bool(targets),
        "The region that the images show, and what the methods had to find in it.",
    )
    yield Item("Assessment aims", missing="The properties of a method that the ranking was meant to reward.")


def _data(record: Record) -> Iterator[Item]:
    phases = record["phases"]
    yield Item("Data sources", missing="The devices, protocols and centres, and the operators' experience.")
    training = ["Approved entrants could download training data from the site."] * record["has_training"]
    yield Item(
        "Training and test cases",
        [*training, *map(_cases, phases)],
        "What one case consists of, the number of training cases, why these numbers and this split were chosen, "
        "whether phases share cases, and how the classes are distributed.",
    )
    changed = [
        f"{phase['title']}: the reference had {phase['truths']} versions. The ranking uses the last."
        for phase in phases
        if phase["truths"] > 1
    ]
    yield Item(
        "Annotation",
        [*[" ".join(record["judging"])] * bool(record["judging"]), *changed],
        "Who or what made the reference, their experience and instructions, and how several annotations were merged."
        + " Why the reference changed." * bool(changed),
    )
    yield Item("Pre-processing", missing="What was done to the data before entrants or their programs got them.")
    yield Item("Sources of error", missing="How much annotators differ, and any other source of error, with its size.")


def _cases(phase: PhaseRecord) -> str:
    metadata = phase["metadata"]
    strata = [name for name in metadata["strata"] if name]
    return (
        f"{phase['title']} had {count(metadata['cases'], metadata['case'])}."
        + f" Results are also given for {some((f'“{name}”' for name in strata), 20)}." * bool(strata)
        + " The reference was public." * phase["public_truth"]
    )


def _assessment(record: Record, scoring: Scoring, ranked: Mapping[str, Standings]) -> Iterator[Item]:
    """The paragraphs are those of a report. One that holds for only some phases starts with their titles."""
    titles = {phase["name"]: phase["title"] for phase in record["phases"]}
    paragraphs = {titles[name]: methods(standings) for name, standings in ranked.items()}

    def merged(part: slice) -> Iterator[str]:
        for text in dict.fromkeys(text for texts in paragraphs.values() for text in texts[part]):
            phases = [title for title, texts in paragraphs.items() if text in texts]
            yield text if len(phases) == len(paragraphs) else f"{some(phases, 20)}: {text}"

    yield Item("Metrics", merged(slice(-1)), "Why these metrics fit the assessment aims.")
    partial = ["An entry could leave out whole parts of the task, and was ranked on those that it attempted."]
    yield Item(
        "Ranking method and statistical analyses",
        [*partial * scoring.partial, *merged(slice(-1, None))],
        "Why this ranking scheme and these statistical methods were chosen.",
    )


def _outcome(record: Record, ranked: Mapping[str, Standings]) -> Iterator[Item]:
    closed = [phase for phase in record["phases"] if phase["is_closed"]]
    yield Item("Submissions", participation.sentences(record, closed))
    yield Item("Participating teams", missing="A description of each method. Each phase's entries.csv lists them.")
    verdicts = [
        " ".join([f"{phase['title']}:", *verdict(division), *phase["omissions"]])
        for phase in closed
        if phase["name"] in ranked
        for division in ranked[phase["name"]].divisions[:1]
    ]
    yield Item("Metric values and rankings", verdicts)
    yield Item("Further analyses", missing="Common errors, combinations of methods, and biases of the methods.")
