import io

import pytest

from fairmark import InputError
from fairmark.formats.listings import read_listing
from fairmark.formats.records import write_csv
from tests.support import write

CLEAN = "case,site\n007,Zürich\n8,Bern\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , ").replace("\n", "\r\n"),
        CLEAN.replace("\n", ",,\r\r"),
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        f"Test set, second round\n\n{CLEAN}",
        f"sep=;\n{CLEAN.replace(',', ';')}",
        ',site,Case ID\n0,"Zürich",007\n1,Bern,"8"',
        "subject,site\n007,Zürich\n8,Bern",
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(content):
    listing = read_listing(write("cases.csv", content), "case")
    assert (listing.strata, listing.rows) == (("site",), {"007": ("Zürich",), "8": ("Bern",)})


@pytest.mark.parametrize("text", ["007\n8\n", "case\n007\n8", "image_id\n007\n8"])
def test_a_single_column_needs_no_header(text):
    assert list(read_listing(write("cases.txt", text), "case").rows) == ["007", "8"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("case\n", "lists no case"),
        ("case\na\nb\na", "line 4: a is already on line 2"),
        ("case,site\na,x,y", "line 2: 'y' stands in a column that has no name"),
        ("case,site\n,x", "line 2: the case has no name"),
        ("case,site,Site\na,x,y", "two columns called 'site'"),
        ('case,site\na,"x\nb,y', "line 2: .*quotation marks"),
        ("PK\3\4", "or as CSV"),
    ],
)
def test_a_wrong_list_is_refused_with_its_line(text, message):
    with pytest.raises(InputError, match=f"cases.csv.*{message}"):
        read_listing(write("cases.csv", text), "case")


def test_text_that_a_spreadsheet_would_run_is_escaped_and_reads_back():
    names, stream = ["=1+1", "+a", "-a", "@a", "'a", 'a,"b"'], io.StringIO()
    write_csv(stream, ["case", "value"], [[name, -0.1 - 0.2] for name in names])
    assert stream.getvalue().splitlines()[1] == "'=1+1,-0.30000000000000004"
    assert list(read_listing(write("a.csv", stream.getvalue()), "case").rows) == names
