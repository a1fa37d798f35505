"""Reads HTML as a browser would, and checks on the way that it can neither run nor fetch anything."""

from base64 import b64decode
from collections import defaultdict
from html.parser import HTMLParser
from xml.etree import ElementTree

_TAGS = """html head meta title style body header nav main section h1 h2 p a b div span small table thead tr th td dl
    dt dd figure figcaption img audio blockquote mark pre code details summary""".split()  # noqa: SIM905


class ParsedPage(HTMLParser):
    """Each attribute is by section. What comes before the first is under "top"."""

    def __init__(self, html):
        super().__init__()
        self.text, self.code = defaultdict(str), ""
        self.tables, self.media, self.marks, self.cautions = defaultdict(list), defaultdict(list), [], []
        self._section, self._open = "top", []
        self.feed(html)
        assert not self._open

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        assert tag in _TAGS and not any(name.startswith("on") for name in attributes)
        assert attributes.get("href", "#").startswith("#") and attributes.get("src", "data:").startswith("data:")
        self._section = attributes["id"] if tag == "section" else self._section
        tables, kind = self.tables[self._section], attributes.get("class")
        if tag == "table":
            tables.append([])
        elif tag == "tr":
            tables[-1].append([])
        elif tag in ("td", "th"):
            tables[-1][-1].append("")
        elif "src" in attributes:
            medium, _, content = attributes["src"].removeprefix("data:").partition(";base64,")
            self.media[self._section].append((medium, b64decode(content)))
        elif kind == "finding doubt":
            self.cautions.append("")
        if tag not in ("meta", "img"):
            self._open.append((tag, kind))

    def handle_endtag(self, tag):
        assert self._open.pop()[0] == tag

    def handle_data(self, data):
        tag, kind = self._open[-1] if self._open else ("", "")
        if tag == "style":
            assert "url(" not in data and "@import" not in data
            return
        self.text[self._section] += data
        if tag in ("td", "th"):
            self.tables[self._section][-1][-1][-1] += data
        elif tag == "mark":
            self.marks.append((data, kind))
        elif kind == "finding doubt":
            self.cautions[-1] += data
        if ("code", None) in self._open:
            self.code += data

    def files(self, section, medium):
        return [content for kind, content in self.media[section] if kind == medium]

    def labels(self, section):
        """The texts in each of a section's charts."""
        charts = map(ElementTree.fromstring, self.files(section, "image/svg+xml"))
        return [["".join(text.itertext()) for text in chart.findall(".//{*}text")] for chart in charts]

    def doubts(self, phrase):
        return any(phrase in each for each in self.cautions)
