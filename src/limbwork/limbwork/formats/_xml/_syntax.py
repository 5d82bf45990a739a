"""XML without entities, parsed so that elements know their line.

OpenSim and urdfdom use lenient parsers, so working files break the standard in a few harmless
ways. Those are mended before parsing, without moving any line. Colons in names that are no
namespace prefix, as in ``HuntCrossleyForce::ContactParameters``, are held as "·" in the tree
and written back as colons.
"""

import re
from typing import Any

from lxml import etree

from limbwork._core import MAX_NESTING, PathLike
from limbwork.errors import FileError

MAX_NODES = 2_500_000

_COLON = "·"
_TOO_DEEP = f"elements are nested deeper than the limit of {MAX_NESTING}; check for unclosed tags"
_DECLARATION = re.compile(r"<\?xml\s[^<>]*>")
_VERBATIM = re.compile(r"(<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z))", re.DOTALL)
_TAG_WITH_COLON = re.compile(r"</?[\w.-]+:[\w.:-]*")
_TAG = re.compile(r"<[^\s<>!?][^<>]*>")
_ATTRIBUTE = re.compile(r"""(\s)([\w.:·-]+)(\s*=\s*(?:"[^"]*"|'[^']*'))""")
_HELD_NAME = re.compile(rf"</?[\w.-]+{_COLON}[\w.{_COLON}-]*")
_CONTROL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_BARE_AMPERSAND = re.compile(r"&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[0-9a-fA-F]+);)")
_LAST_END_TAG = re.compile(r"</(\w+)>\s*\Z")


class _Parser(etree.XMLParser):
    """Every element of a tree can reach its parser, and so the name of its file."""

    source: PathLike


def parse_xml(text: str, source: PathLike, kind: type) -> Any:
    """The root of XML text, with elements of the class ``kind``. Errors name ``source``."""
    if sum(map(text.count, "<=&")) > MAX_NODES:
        raise FileError(source, f"more than the limit of {MAX_NODES:,} tags and attributes")
    if "<!ENTITY" in text and "<!DOCTYPE" in text:
        line = text.count("\n", 0, text.index("<!ENTITY")) + 1
        raise FileError(source, "XML entities are not supported; write their values out", line)
    # The text is decoded already, and its declaration may be wrong, or come after a comment.
    text = _DECLARATION.sub(lambda found: "\n" * found[0].count("\n"), text.lstrip("\ufeff"), 1)
    if not text or text.isspace():
        raise FileError(source, "the file is empty; check that it is the right one")
    parser = _Parser(encoding="utf-8", resolve_entities=False, no_network=True)
    parser.source = source
    parser.set_element_class_lookup(etree.ElementDefaultClassLookup(kind))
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


def _mended(text: str) -> str:
    # An undeclared xacro prefix stays an error, or its macros would be passed over in silence.
    prefixes = {"xml", "xmlns", "xacro", *re.findall(r"xmlns:([\w.-]+)", text)}

    def hold(name: str) -> str:
        proper = name.count(":") == 1 and name.lstrip("</").partition(":")[0] in prefixes
        return name if proper else name.replace(":", _COLON)

    def mend_tag(tag: re.Match[str]) -> str:
        if ":" not in tag[0] and tag[0].isascii():
            return tag[0]
        held = _TAG_WITH_COLON.sub(lambda name: hold(name[0]), tag[0].replace("\xa0", " "))
        return _ATTRIBUTE.sub(lambda each: each[1] + hold(each[2]) + each[3], held)

    pieces = _VERBATIM.split(_CONTROL.sub(" ", text))
    for index, piece in enumerate(pieces):
        if index % 2 == 0:
            piece = re.sub(r"<(?=[\s\d=])", "&lt;", _BARE_AMPERSAND.sub("&amp;", piece))
            pieces[index] = _TAG.sub(mend_tag, piece)
        elif piece.startswith("<!--") and piece.endswith("-->"):
            pieces[index] = f"<!--{re.sub('-(?=-|$)', '- ', piece[4:-3])}-->"
    last = _LAST_END_TAG.search(pieces[-1])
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


def xml_text(root: Any) -> str:
    """A tree as the text of a UTF-8 file, with the comments around its root."""
    around = [*reversed(list(root.itersiblings(preceding=True))), root, *root.itersiblings()]
    text = "\n".join(etree.tostring(each, encoding="unicode", with_tail=False) for each in around)
    if _COLON in text:
        text = _TAG.sub(_with_colons, text)
    return f'<?xml version="1.0" encoding="UTF-8" ?>\n{text}\n'


def _with_colons(tag: re.Match[str]) -> str:
    text = _HELD_NAME.sub(lambda name: name[0].replace(_COLON, ":"), tag[0])
    return _ATTRIBUTE.sub(lambda each: each[1] + each[2].replace(_COLON, ":") + each[3], text)
