"""The XML under URDF, osim and OpenSim's setups: no entities, and elements that know their line.

OpenSim and urdfdom use lenient parsers, so working files break the standard in a few harmless
ways. Those are mended before parsing, without moving any line. Colons in names that are no
namespace prefix, as in ``HuntCrossleyForce::ContactParameters``, are held as "·" in the tree
and written back as colons.
"""

import math
import re
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np
from lxml import etree

from limbwork._core import MAX_NESTING, Floats, PathLike, read_text
from limbwork.errors import FileError, unknown_name
from limbwork.formats._complaints import resembles

Kind = TypeVar("Kind", bound="Element")
T = TypeVar("T")
Known = dict[tuple[object, ...], Any]  # what was read from elements, by their text
MAX_NODES = 2_500_000

_COLON = "·"
_TOO_DEEP = f"elements are nested deeper than the limit of {MAX_NESTING}; check for unclosed tags"
_DECLARATION = re.compile(r"<\?xml\s[^<>]*>")
# Not compiled here, since few files need mending.
_VERBATIM = r"(?s)(<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z))"
_TAG_WITH_COLON = r"</?[\w.-]+:[\w.:-]*"
_TAG = r"<[^\s<>!?][^<>]*>"
_ATTRIBUTE = r"""(\s)([\w.:·-]+)(\s*=\s*(?:"[^"]*"|'[^']*'))"""
_VALUE = r"""=\s*(?:"[^"]*"|'[^']*')(?=(\w)?)"""  # and the name that may follow with no space
_HELD_NAME = rf"</?[\w.-]+{_COLON}[\w.{_COLON}-]*"
_CONTROL = "[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
_BARE_AMPERSAND = r"&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[0-9a-fA-F]+);)"
_LAST_END_TAG = r"</(\w+)>\s*\Z"


class _Parser(etree.XMLParser):
    """Every element of a tree can reach its parser, and so what they all share."""

    source: PathLike
    known: Known


class Element(etree.ElementBase):
    """An lxml element. Its properties are its children, as in ``<mass>1.5</mass>``."""

    _YES: tuple[str, ...] = ("true", "1")
    _NO: tuple[str, ...] = ("false", "0")

    @classmethod
    def parse(cls: type[Kind], text: str, source: PathLike) -> Kind:
        """The root of XML text, with every element of this class. Errors name ``source``."""
        if len(text) > MAX_NODES and sum(map(text.count, "<=&")) > MAX_NODES:
            raise FileError(source, f"more than the limit of {MAX_NODES:,} tags and attributes")
        if "<!ENTITY" in text and "<!DOCTYPE" in text:
            line = text.count("\n", 0, text.index("<!ENTITY")) + 1
            raise FileError(source, "XML entities are not supported; write their values out", line)
        # The text is decoded already, and its declaration may be wrong, or come after a comment.
        text = _DECLARATION.sub(lambda x: "\n" * x[0].count("\n"), text.lstrip("\ufeff"), 1)
        if not text or text.isspace():
            raise FileError(source, "the file is empty; check that it is the right one")
        parser = _Parser(encoding="utf-8", resolve_entities=False, no_network=True)
        parser.source, parser.known = source, {}
        parser.set_element_class_lookup(etree.ElementDefaultClassLookup(cls))
        try:
            try:
                root = etree.fromstring(text.encode(errors="replace"), parser)
            except etree.XMLSyntaxError as error:
                if "depth" in str(error.msg):
                    raise
                root = etree.fromstring(_mended(text).encode(errors="replace"), parser)
            too_deep = root.xpath("/*" * (MAX_NESTING + 1))
        except etree.XMLSyntaxError as error:
            raise FileError(source, _in_plain_words(error, text), error.lineno or None) from None
        except (MemoryError, etree.XPathError):
            raise FileError(source, "there is not enough memory to read it; trim it") from None
        if too_deep:
            raise FileError(source, _TOO_DEEP, too_deep[0].sourceline)
        if default := root.nsmap.get(None):  # our formats have no namespace, whatever is declared
            for element in root.iter(f"{{{default}}}*"):
                element.tag = etree.QName(element).localname
        return root

    @classmethod
    def read(cls: type[Kind], path: PathLike) -> Kind:
        """The root of a file."""
        return cls.parse(read_text(path), path)

    def as_file(self) -> str:
        """A root as the text of a UTF-8 file, comments included."""
        nodes = [*reversed(list(self.itersiblings(preceding=True))), self, *self.itersiblings()]
        text = "\n".join(etree.tostring(x, encoding="unicode", with_tail=False) for x in nodes)
        text = re.sub(_TAG, _with_colons, text) if _COLON in text else text
        return f'<?xml version="1.0" encoding="UTF-8" ?>\n{text}\n'

    @property
    def source(self) -> PathLike:
        """The file that it stands in."""
        return self.getroottree().parser.source

    @property
    def known(self) -> Known:
        """What `read_once` has found in its tree. It holds for a changed copy of that too."""
        return self.getroottree().parser.known

    def read_once(self: Kind, read: Callable[..., T], *arguments: object) -> T:
        """``read(self, *arguments)``, shared among the elements of a tree that have one text.

        ``read`` may not look outside the element, nor warn, and its result must be immutable.
        """
        known, key = self.known, (read, etree.tostring(self, with_tail=False), *arguments)
        if key not in known:
            known[key] = read(self, *arguments)
        result: T = known[key]
        return result

    @property
    def name(self) -> str:
        """Its ``name`` attribute, without padding."""
        return self.get("name", "").strip()

    @property
    def label(self) -> str:
        """What messages call it."""
        return f"{self.tag} '{self.name}'" if self.name else self.tag

    def error(self, problem: str, tag: str = "") -> FileError:
        """An error at its line, or at that of its property ``tag``."""
        at = next(self.iterchildren(tag), self) if tag else self
        return FileError(self.source, problem, at.sourceline)

    def refusal(self, predicate: str) -> FileError:
        """An error in a sentence that starts with its `label`."""
        return self.error(f"{self.label} {predicate}")

    def text_of(self, tag: str) -> str:
        """The text of a property, without padding or comments; "" if it is absent."""
        for child in self.iterchildren(tag):
            if len(child):
                return " ".join([child.text or "", *(each.tail or "" for each in child)]).strip()
            return (child.text or "").strip()
        return ""

    def flag(self, tag: str, default: bool = False) -> bool:
        """A true-or-false property."""
        if (text := self.text_of(tag).lower()) and text not in self._YES + self._NO:
            raise self.error(f"{tag} of {self.label} must be true or false, not '{text[:60]}'", tag)
        return text in self._YES if text else default

    def number(self, tag: str, default: float, *, finite: bool = True) -> float:
        """A property's one number."""
        return self.floats(tag, default, finite=finite)[0]

    def numbers(self, tag: str, *default: float, finite: bool = True) -> Floats:
        """A property's numbers: as many as the default has, or any number if there is none."""
        return np.array(self.floats(tag, *default, finite=finite))

    def floats(self, tag: str, *default: float, finite: bool = True) -> list[float]:
        """The same as a list, which is quicker to reckon with than a short array."""
        text = self.text_of(tag)
        return self._floats_in(text, tag, len(default), finite) if text else [*map(float, default)]

    def numbers_in(self, text: str, key: str, count: int, *, finite: bool = True) -> Floats:
        """The ``count`` numbers (0 for any) in the text of the property or attribute ``key``."""
        return np.array(self._floats_in(text, key, count, finite))

    def _floats_in(self, text: str, key: str, count: int, finite: bool) -> list[float]:
        try:
            values = list(map(float, text.replace("(", " ").replace(")", " ").split()))
        except ValueError:
            values = [math.nan]
        usable = all(map(math.isfinite, values)) if finite else not any(map(math.isnan, values))
        if not usable or count not in (0, len(values)):
            wanted = {0: "numbers", 1: "one number"}.get(count, f"{count} numbers")
            hint = "; use decimal points, and spaces between numbers" if "," in text else ""
            problem = f"{key} of {self.label} must be {wanted}, not '{text[:60]}'{hint}"
            raise self.error(problem, key)
        return values

    def misspellings(
        self, *keys: str, others: tuple[str, ...] = (), tags: bool = True
    ) -> Iterator[FileError]:
        """A complaint for each child tag, or attribute, that looks like a slip for one of ``keys``.

        Other tools may add their own, so a mere stranger gets none. ``others`` are those that
        resemble a key but are known to be something else.
        """
        for name in [each.tag for each in self.iterchildren("*")] if tags else self.attrib:
            if name not in keys and name not in others and resembles(name, keys):
                problem = unknown_name("tag" if tags else "attribute", name, keys)
                yield self.error(f"in <{self.tag}>: {problem}", name)

    def check_spelling(self, *keys: str, others: tuple[str, ...] = ()) -> None:
        """Refuse the first of its `misspellings`."""
        for error in self.misspellings(*keys, others=others):
            raise error


def _mended(text: str) -> str:
    # An undeclared xacro prefix stays an error, or its macros would be passed over in silence.
    prefixes = {"xml", "xmlns", "xacro", *re.findall(r"xmlns:([\w.-]+)", text)}

    def hold(name: str) -> str:
        proper = name.count(":") == 1 and name.lstrip("</").partition(":")[0] in prefixes
        return name if proper else name.replace(":", _COLON)

    def mend_tag(tag: re.Match[str]) -> str:
        spaced = re.sub(_VALUE, lambda value: value[0] + " " * bool(value[1]), tag[0])
        if ":" not in spaced and spaced.isascii():
            return spaced
        held = re.sub(_TAG_WITH_COLON, lambda name: hold(name[0]), spaced.replace("\xa0", " "))
        return re.sub(_ATTRIBUTE, lambda each: each[1] + hold(each[2]) + each[3], held)

    pieces = re.split(_VERBATIM, re.sub(_CONTROL, " ", text))
    for index, piece in enumerate(pieces):
        if index % 2 == 0:
            piece = re.sub(r"<(?=[\s\d=])", "&lt;", re.sub(_BARE_AMPERSAND, "&amp;", piece))
            pieces[index] = re.sub(_TAG, mend_tag, piece)
        elif piece.startswith("<!--") and piece.endswith("-->"):
            pieces[index] = f"<!--{re.sub('-(?=-|$)', '- ', piece[4:-3])}-->"
    last = re.search(_LAST_END_TAG, pieces[-1])
    if last and f"<{last[1]}" not in text:  # closes a wrapper that was never opened
        pieces[-1] = pieces[-1][: last.start()]
    return "".join(pieces)


def _in_plain_words(error: etree.XMLSyntaxError, text: str) -> str:
    cause = re.sub(r",? line \d+, column \d+$", "", str(error.msg)).strip().replace(_COLON, ":")
    line = text.split("\n", error.lineno or 1)[: error.lineno or 1][-1]
    if "depth" in cause:
        return _TOO_DEEP
    if found := re.search(r"mismatch: (\S+) line (\d+) and (\S+)", cause):
        opened, at, closed = found.groups()
        return f"</{closed}> comes while <{opened}> of line {at} is open; close that first"
    if found := re.search(r"Premature end of data in tag (\S+) line (\d+)", cause):
        return f"the file ends inside <{found[1]}> of line {found[2]}; it may be cut short"
    if "prefix xacro" in cause:
        return 'xacro is not declared; add xmlns:xacro="http://www.ros.org/wiki/xacro" to <robot>'
    if re.search("=\\s*[“”‘’]", line):
        return "a value is in curly quotes; replace them with straight ones"
    return f"this is not valid XML ({cause[:200]}); mend that line, or save the file again"


def _with_colons(tag: re.Match[str]) -> str:
    text = re.sub(_HELD_NAME, lambda name: name[0].replace(_COLON, ":"), tag[0])
    return re.sub(_ATTRIBUTE, lambda each: each[1] + each[2].replace(_COLON, ":") + each[3], text)
