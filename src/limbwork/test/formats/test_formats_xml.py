"""XML as OpenSim and editors save it is read and written back; attacks on the parser are not."""

import pytest

from limbwork import LimbworkError
from limbwork._core import write_text
from limbwork.formats._xml import Element

DOCUMENT = '<?xml version="1.0" encoding="UTF-8" ?>\n<a name="é">\n  <b>1 2</b>\n</a>\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "latin-1"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_any_encoding_and_line_end_give_the_same_tree(tmp_path, encoding, line_end):
    (path := tmp_path / "a.xml").write_bytes(DOCUMENT.replace("\n", line_end).encode(encoding))
    root = Element.read(path)
    assert Element.as_file(root) == DOCUMENT and root[0].sourceline == 3


@pytest.mark.parametrize(
    "text",
    [
        "\n" + DOCUMENT.replace("?>\n", "?>"),
        "<!-- licence -->" + DOCUMENT,
        DOCUMENT.replace("<b>", "<!-- ---- x -- y ---><b>"),
        DOCUMENT.replace("<b>", "<c>Delp & Loan, 1 < 2\x0c</c><b>"),
        DOCUMENT.replace("<b>", "<sensor:camera xsi:type='c'/><b>"),
        DOCUMENT.replace("<b>", "<!-- no <!ENTITY here --><b>"),
        DOCUMENT.replace("<a ", '<a xmlns="http://www.ros.org" '),
        DOCUMENT.replace("<a ", "<a\xa0"),
        DOCUMENT.replace("<a ", "<a id='x=\"1\"y'"),
        DOCUMENT + "</OpenSimDocument>\n",
    ],
)
def test_what_lenient_parsers_take_is_read_with_its_lines_in_place(text):
    root = Element.parse(text, "a.xml")
    assert (root.get("name"), root.findtext("b"), root.find("b").sourceline) == ("é", "1 2", 3)


def test_everything_is_written_back(tmp_path):
    text = DOCUMENT.replace(
        "<b>",
        '<Force::Parameters x:y="a::b·c">N·m &amp; a::b</Force::Parameters><!-- <c::d> --><b>',
    ).replace("<a ", "<!--first-->\n<!--second-->\n<a ")
    write_text(path := tmp_path / "a.xml", Element.as_file(Element.parse(text, "a.xml")))
    assert path.read_text(encoding="utf-8") == text
    with pytest.raises(LimbworkError, match="never overwritten"):
        write_text(path, Element.as_file(Element.read(path)), inputs=[path])


def test_names_stay_text():
    root = Element.parse("<a/>", "a.xml")
    root.set("name", '"><b>&')
    root.text = "</a><!--"
    read = Element.parse(Element.as_file(root), "a.xml")
    assert (read.get("name"), read.text, len(read)) == ('"><b>&', "</a><!--", 0)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (" \n", "empty"),
        ("<a>\n<b>\n</a>", "line 3: </a> comes while <b> of line 2 is open"),
        ("<a>\n<b>1 2", "line 2: the file ends inside <b>"),
        ("<a name=“b”/>", "curly quotes"),
        ("<robot><xacro:leg/></robot>", "xacro is not declared"),
        ('<!DOCTYPE a [\n<!ENTITY x "y">]><a>&x;</a>', "line 2: XML entities are not supported"),
        ("<a>" * 201 + "</a>" * 201, "limit of 200"),
        ("<a>" * 5000 + "</a>" * 5000, "limit of 200"),
        ("<a>" + "<b/>" * 2_500_000 + "</a>", "limit of 2,500,000"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals_name_the_line_and_the_cause(text, complaint):
    with pytest.raises(LimbworkError, match=complaint):
        Element.parse(text, "a.xml")


def test_nesting_up_to_the_limit_is_read():
    assert len(list(Element.parse("<a>" * 200 + "</a>" * 200, "a.xml").iter())) == 200
