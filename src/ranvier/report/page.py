"""What a page is made of, and how it becomes one file of HTML."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined, Template

from ranvier.data.wording import printable

_TONES = ("doubt", "good", "plain", "")


class Topic(Enum):
    """The sections, in order."""

    VERDICT = "The verdict on fit"
    SCORE = "The score against the baselines"
    CAUSES = "What matters most"
    MISTAKES = "The worst mistakes"
    SAMPLES = "What it writes"
    COLUMNS = "The columns' roles"
    RUN = "The data and the model"
    REPEAT = "How to repeat the run"


class Finding(NamedTuple):
    text: str
    tone: str  # "good", "doubt" or "plain"


class Tile(NamedTuple):
    """One of the figures that the page leads with."""

    title: str
    figure: str
    remark: str


class Grid(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    figures: Sequence[int] = ()  # the columns that hold them


class Facts(NamedTuple):
    pairs: Sequence[tuple[str, str]]


class Media(NamedTuple):
    """A picture or a sound, which the page holds within itself."""

    type: str
    content: bytes
    description: str

    @property
    def address(self) -> str:
        return f"data:{self.type};base64,{b64encode(self.content).decode()}"


class Exhibit(NamedTuple):
    media: Sequence[Media]
    caption: str
    source: str = ""


class Gallery(NamedTuple):
    exhibits: Sequence[Exhibit]
    size: str  # of each: "small", "medium" or "large"


class Passage(NamedTuple):
    pieces: Sequence[tuple[str, float]]  # the text, with how strongly to shade each piece: from -1 to 1
    caption: str


class Code(NamedTuple):
    text: str
    folded_under: str = ""


Block = str | Finding | Grid | Facts | Gallery | Passage | Code


@dataclass
class Page:
    title: str
    subtitle: str
    headline: str = ""  # what the tiles measure, and on which rows
    examined: str = "scored"  # follows "100 rows", for those whose answers the page has
    tiles: list[Tile] = field(default_factory=list)
    facts: list[tuple[str, str]] = field(default_factory=list)  # about the model, beyond those of every run
    sections: dict[Topic, list[Block]] = field(default_factory=lambda: {topic: [] for topic in Topic})

    def add(self, topic: Topic, *blocks: Block) -> None:
        self.sections[topic] += blocks

    def find(self, *texts: str, tone: str = "plain") -> None:
        self.add(Topic.VERDICT, *(Finding(text, tone) for text in texts))

    def doubt(self, *texts: str) -> None:
        self.find(*texts, tone="doubt")

    def html(self) -> str:
        # A reader who stops early should have met the doubts.
        verdict = sorted(self.sections[Topic.VERDICT], key=lambda block: _TONES.index(getattr(block, "tone", "")))
        return _template().render(page=self, sections=self.sections | {Topic.VERDICT: verdict})


@cache
def _template() -> Template:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, finalize=_shown
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))


def _shown(value: object) -> object:
    return printable(value) if isinstance(value, str) else value
