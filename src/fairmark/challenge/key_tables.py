"""The keys of a challenge's file, table by table. The reader, the site's forms and the reference all use these."""

from __future__ import annotations

from fairmark.challenge.key import Key
from fairmark.challenge.spec import Judging, UploadLimits
from fairmark.core.ranking_rules import INTERVALS, SCHEMES, RankingRules
from fairmark.io.amounts import spell_duration, spell_size
from fairmark.sandbox.base import RunLimits
from fairmark.sandbox.programs import BASES

_MARKDOWN = "Give Markdown, or the name of a `.md` file."

TABLES: dict[str, tuple[Key, ...]] = {
    "identity": (
        Key("name", "text", "Name", "Part of the challenge's URL: up to 50 lowercase letters, digits, `-` and `_`."),
        Key("task", "text", "Task", "One of the tasks below, or one from a package that the workers also have."),
        Key("format_version", "whole", "Format version", "The version of the file's format.", default="1"),
        Key("as_of", "moment", "As of", "When the settings last changed. Only a file downloaded from a site has it."),
    ),
    "challenge": (
        Key("title", "text", "Title", "The title that the site shows.", default="the name"),
        Key(
            "description",
            "markdown",
            "Description",
            "The text of the challenge's Overview page.",
            details=f"{_MARKDOWN} HTML is shown as text, and an image becomes a link.",
        ),
        Key(
            "picture",
            "file",
            "Picture",
            "A public picture for the front page and the overview, such as a JPEG or PNG.",
            details="The site shows a copy of its pixels, as a JPEG of up to 1,200 pixels a side.",
        ),
        Key(
            "time_zone",
            "zone",
            "Time zone",
            "The time zone of all dates that you give. Entrants see them in UTC.",
            default="UTC",
            details="An example is `Europe/Vienna`.",
        ),
        Key(
            "training",
            "file",
            "Training data",
            "A file or folder that approved entrants can download.",
            details="A folder is sent as a zip.",
        ),
        Key(
            "publish",
            "choice",
            "Public results",
            "With choice, each team decides which of its results are public.",
            ("choice", "all"),
            default="choice",
            details="`all` makes every result public, and applies to submissions from then on.",
        ),
        Key(
            "case_scores",
            "flag",
            "Teams see their score on each case",
            details="This can reveal which cases have which structures.",
        ),
        Key(
            "inputs_used",
            "texts",
            "Kinds of input",
            "Up to 8 names, such as image and text. Each submission must state one.",
            details="Each kind gets a leaderboard of its own.",
        ),
    ),
    "agreement": (
        Key("text", "markdown", "Text", "What entrants agree to before they get the data.", details=_MARKDOWN),
        Key("form", "file", "Form to sign", "A file to print and sign, such as a PDF."),
        Key(
            "by",
            "choice",
            "How entrants agree",
            "Whether entrants upload a signed copy or accept the text.",
            ("upload", "accept", "either"),
            default="either, or upload if there is no text",
        ),
    ),
    "scoring": (
        Key(
            "metrics",
            "texts",
            "Metrics",
            "All metrics are ranked. The first one decides the winner.",
            default="those of the protocol",
        ),
        Key(
            "partial",
            "flag",
            "An entry may leave out whole parts of the task",
            details="Parts are structures, sites, modalities or topics. An entry that attempts nothing is rejected.",
        ),
        Key(
            "missing",
            "choice",
            "A missing case",
            "Whether a missing case gets the worst score, or the upload is rejected.",
            ("worst", "reject"),
            default="worst",
            details="A rejected upload costs no quota.",
        ),
    ),
    "ranking": (
        Key(
            "scheme",
            "choice",
            "Scheme",
            "How the scores of the cases become ranks.",
            tuple(SCHEMES),
            default="mean, or the protocol's",
        ),
        Key("by", "texts", "Also rank within", "Columns of the list of cases. Each value gets a ranking of its own."),
        Key("mean_rank", "texts", "Mean rank over", "Let the mean rank over these metrics decide."),
        Key("tie_break", "texts", "Tie-break", "The metrics that decide between equal mean ranks."),
        Key(
            "shared_rank",
            "choice",
            "Rank of equal values",
            "In the mean rank, two tied leaders both get 1.5 (mean) or both get 1 (best).",
            ("mean", "best"),
            default=RankingRules.shared_rank,
        ),
        Key("tie", "number", "Tie", "Every entry this close to the best one is also a winner."),
        Key("cutoff", "number", "Cutoff", "An entry with a worse value than this is marked as not successful."),
        Key(
            "group",
            "text",
            "Unit",
            "Cases with the same value in this column count as one unit in tests.",
            default="the patient column, if there is one",
        ),
        Key(
            "interval",
            "choice",
            "Confidence intervals",
            "The method for confidence intervals.",
            INTERVALS,
            default=RankingRules.interval,
        ),
        Key(
            "resamples", "whole", "Resamples", "The number of bootstrap resamples.", default=str(RankingRules.resamples)
        ),
        Key("seed", "whole", "Seed", "The random seed for resampling.", least=0, default=str(RankingRules.seed)),
    ),
    "phase": (
        Key("title", "text", "Title", "The title that the site shows."),
        Key(
            "kind",
            "choice",
            "Entrants send",
            "With code, entrants send a program, and the inputs stay hidden.",
            ("results", "code"),
            default="results",
        ),
        Key("opens", "moment", "Opens", "When the phase starts to accept submissions.", default="at once"),
        Key(
            "closes",
            "moment",
            "Closes",
            "The deadline. An upload that began in time counts.",
            default="never",
            details="A date without a time means the end of that day.",
        ),
        Key(
            "final",
            "flag",
            "A final phase: one chosen submission counts, and no score shows before the reveal",
            details="It needs `closes`.",
        ),
        Key("reveal", "moment", "Reveal", "When a final phase shows its scores.", default="when it closes"),
        Key(
            "inputs", "file", "Inputs", "What entrants download once the phase opens, or what their programs are given."
        ),
        Key(
            "public_truth",
            "flag",
            "The truth is public, so it may be among the downloads",
            details="Use it for a practice phase.",
        ),
        Key(
            "public_inputs",
            "flag",
            "A program's inputs are public, so they may be among the downloads",
            details="Use it if another phase gives out the same scans.",
        ),
        Key("image_only", "flag", "Withhold the topics' terms", details="It applies only to retrieval."),
    ),
    "phase files": (
        Key(
            "truth",
            "file",
            "Truth",
            "The ground truth, which stays hidden.",
            details="It is read as by `fairmark score`. Retrieval needs none if it has `[judging]`.",
        ),
        Key("cases", "file", "List of cases", "The cases to score. Further columns hold metadata to rank by."),
        Key("images", "file", "Images", "The scans, for the organisers' pictures of the worst cases."),
    ),
    "quota": (
        Key("count", "whole", "Submissions per time window", "How many a team may make in each time window."),
        Key("per", "duration", "Time window", "The length of the rolling window, such as day, week or 12 hours."),
        Key("total", "whole", "Submissions in total", "How many a team may make in the whole phase."),
    ),
    "limits": (
        Key(
            "upload",
            "size",
            "Size of an upload",
            "The size as it is sent, at most 100 GB.",
            default=spell_size(UploadLimits.upload),
        ),
        Key(
            "unpacked",
            "size",
            "Unpacked size",
            "The size of the files in a zip, at most 100 GB.",
            default=spell_size(UploadLimits.unpacked),
            details="A gzipped file inside it has the limit of its format.",
        ),
        Key(
            "time",
            "duration",
            "Time for scoring",
            "The time to check and score one submission.",
            default=spell_duration(UploadLimits.time),
            details="It also applies to computing the leaderboards.",
        ),
        Key(
            "memory",
            "size",
            "Memory for scoring",
            "The memory to check and score one submission.",
            default=spell_size(UploadLimits.memory),
            details="It also applies to the leaderboards. It is resident memory, measured 20 times a second.",
        ),
    ),
    "code": (
        Key(
            "example",
            "file",
            "Example",
            "The inputs of a training case, on which each program is tried first.",
            details="Entrants can download them. With `partial`, give one case of each modality.",
        ),
        Key(
            "example_truth",
            "file",
            "The example's truth",
            "If it is given, the output on the example is checked like an upload, so a wrong format costs no quota.",
        ),
        Key(
            "base",
            "file",
            "Base",
            "What a zip runs on: system, fairmark or an image archive.",
            tuple(BASES),
            default="system",
            details="`system` is the worker's system programs, read-only. `fairmark` adds the worker's Python with "
            "fairmark and its libraries. An image is the same for everyone, and entrants can download it.",
        ),
        Key("per_case", "flag", "Run a program once for each case", details="Otherwise it runs once for all cases."),
        Key("gpus", "flag", "Give a program the worker's GPUs", details="This needs Podman or Docker."),
    ),
    "code limits": (
        Key("time", "duration", "Time of one run", default=spell_duration(RunLimits.time)),
        Key("total_time", "duration", "Time of all runs", default=spell_duration(RunLimits.total_time)),
        Key(
            "memory",
            "size",
            "Memory",
            "The memory of all processes of a run, including files held in memory.",
            default=spell_size(RunLimits.memory),
        ),
        Key(
            "processes", "whole", "Processes", "The number of processes and threads.", default=str(RunLimits.processes)
        ),
        Key("output", "size", "Output", "The size of the output of all runs.", default=spell_size(RunLimits.output)),
        Key("log", "size", "Log", "The size of a run's log, at most 20 MB.", default=spell_size(RunLimits.log)),
    ),
    "judging": (
        Key("topics", "file", "Topics", "The folder with the topics' scans, terms, boxes and masks."),
        Key("collection", "file", "Collection", "The folder with the cases that runs retrieve."),
        Key("ontology", "file", "Ontology", "If it is given, judges see the name of a term instead of its id."),
        Key(
            "grades",
            "texts",
            "Grades",
            "From 2 to 10 names. The first is grade 0, which means not relevant.",
            default=", ".join(Judging.grades),
        ),
        Key(
            "depth",
            "whole",
            "Depth",
            "How many cases are pooled from a run for each topic.",
            default=str(Judging.depth),
        ),
        Key(
            "runs",
            "whole",
            "Runs of a team",
            "How many runs of a team are pooled in each phase.",
            default=str(Judging.runs),
            details="Runs that were pooled before come first, and then the earliest. Baselines, and the run that "
            "counts in a final phase, are always pooled.",
        ),
    ),
    "own_metrics": (
        Key(
            "code",
            "file",
            "Code",
            "A Python file or folder. It runs on the server. In the browser, an administrator must allow it first.",
            details="Without it, the function is looked for in the folder of the challenge's file.",
        ),
        Key("function", "text", "Function", "The function, such as metrics.py:volume_error or package.module:name."),
        Key("direction", "choice", "Better is", "Whether higher or lower values are better.", ("higher", "lower")),
        Key("worst", "number", "Worst value", "The worst value, which a missing case gets."),
        Key("best", "number", "Best value", "The best possible value."),
        Key("unit", "text", "Unit", "The unit to show, such as ml."),
    ),
}
