"""Every reader of a hand-made file, against every way of saving one."""

import os
import threading
import unicodedata
from pathlib import Path

import pytest

import fairmark
from fairmark import InputError
from fairmark.io.folders import write_tables
from fairmark.io.sources import list_files
from fairmark.io.submissions import name_submissions
from fairmark.io.text import read_text
from fairmark.io.toml import read_toml
from fairmark.tasks.annotation.collections import read_collection
from fairmark.tasks.annotation.collections.collection import Collection
from fairmark.tasks.annotation.collections.images import image_files
from fairmark.tasks.annotation.collections.writing import labels_table
from fairmark.tasks.segmentation.labels import read_labels
from tests.io.saving import FORMS, READERS, applies, mac_zip, text, workbook
from tests.support import write

APART = unicodedata.normalize("NFD", "é")


def read(reader, content, name="t.csv"):
    return READERS[reader].read(write(name, content))


@pytest.mark.parametrize("reader", READERS)
def test_each_form_gives_the_clean_files_result(reader):
    reader = READERS[reader]
    found = {
        form: reader.read(write(name, make(reader.rows)))
        for form, (name, make) in FORMS.items()
        if applies(reader, form)
    }
    assert found == dict.fromkeys(found, reader.expected)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_toml_reads_in_any_encoding_and_letter_case(encoding):
    content = 'Ignore = 9\r\n\r\n[Structures]\r\n  "fémur" = { Labels = 1, Tolerance = 1.5 } \r\n'
    labels = read_labels(write("l.TOML", content.encode(encoding)))
    (structure,) = labels.structures
    assert (labels.ignore, structure.name, structure.members, structure.tolerance) == (9, "fémur", (1,), 1.5)


@pytest.mark.parametrize(
    ("line", "mend"),
    [
        ("a = 1,5", "decimal point"),
        ("a = \u201cb\u201d", "straight quotation marks"),
        ("a = 007", "leading zeros"),
        ("a = True", "lower case"),
        ("a\u00a0= 1", "no-break spaces"),
        ("fémur = 1", "quotes around a name"),
        ("left lung = 1", "quotes around a name"),
        ("My settings", "start a title or a note with #"),
        ('a = "C:\\data"', "single quotes"),
    ],
)
def test_a_slip_in_toml_is_named_with_its_line_and_mend(line, mend):
    with pytest.raises(InputError, match=f"s.toml is not valid TOML: .*line 2.*{mend}"):
        read_toml(write("s.toml", f"first = 1\n{line}\n"))


def test_a_path_in_toml_is_found_however_its_accents_and_slashes_are_written():
    stored = write(f"donn{APART}es 1/é.csv", "")
    table = read_toml(write("s.toml", f"a = 'données 1\\{APART}.csv'\nb = \"data\\new\""))
    assert table.place("a").samefile(stored)
    with pytest.raises(InputError, match="between single quotes"):
        table.place("b")


def test_an_image_is_found_whose_accents_lie_apart_on_disk():
    stored = write(f"{APART}.jpg", "")
    files = image_files(read_collection(write("labels.csv", "image,word\né.jpg,sky\n")), None)
    assert files[0].path.samefile(stored)


def test_a_headers_data_file_is_found_in_a_zip_from_a_mac():
    write("a.zip", mac_zip("é.raw", "voxels", "a.mhd"))
    with list_files(Path("a.zip"))[0].beside("é.raw").open() as stream:
        assert stream.read() == b"voxels"


def test_excels_lock_is_passed_over_in_a_folder_and_a_pattern_and_named_when_given():
    write("s/dice.xlsx", workbook(READERS["long scores"].rows))
    lock = write("s/~$dice.xlsx", b"\x05Marie\0")
    assert fairmark.rank("s").table()["value"].to_list() == [0.625, 0.625]
    assert list(name_submissions(["s/*.xlsx"])[0].parts.values()) == [Path("s/dice.xlsx")]
    with pytest.raises(InputError, match="is the lock that Excel keeps"):
        read_text(lock)


def test_a_packed_table_of_scores_is_named_for_its_metric():
    write("s/dice.csv.gz", FORMS["gzip"][1](READERS["long scores"].rows))
    assert set(fairmark.rank("s").table()["metric"]) == {"dice"}


def test_files_that_were_joined_may_each_bring_a_byte_order_mark():
    content = "case,site\n1,Zürich\n".encode("utf-8-sig") + "case,site\n2,Genève\n".encode("utf-8-sig")
    assert read("cases", content) == {"1": ("Zürich",), "2": ("Genève",)}


def test_a_list_may_come_through_a_pipe():
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_bytes, args=["é\r\n".encode("utf-16")]).start()
    assert read_text(Path("pipe")) == "é\n"


def test_mustard_is_no_tar_archive():
    assert read("vocabulary", "a" * 255 + "\nmustard\n")[1] == "mustard"


@pytest.mark.parametrize("word", ["NA", "NULL", "nan", "a;b", "a|b", "[a]", "it's;"])
def test_any_word_of_a_sample_reads_back(word):
    collection = Collection.of("c", {"a.jpg": {word: 1, "sky": 1}, "b.jpg": {}})
    write_tables(Path(), {"sample": labels_table(collection, {})})
    assert READERS["collection"].read(Path("sample.csv")) == {("a.jpg", word): 1, ("a.jpg", "sky"): 1}


@pytest.mark.parametrize(
    ("axes", "far", "expected"),
    [
        *(("xyz", far, 1024.5) for far in ("1,024.5", "1.024,5", "1 024,5", "1\u202f024,5", "1'024.5")),
        ("ijk", "1,024", 1024),
    ],
)
def test_a_box_may_have_marks_for_thousands(axes, far, expected):
    rows = [["topic", *(axis + end for end in "01" for axis in axes)], ["t", "0", "0", "0", "1", "2", far]]
    assert read("boxes", text(rows, ";")) == {"t": [[0, 0, 0], [1, 2, expected]]}


@pytest.mark.parametrize(
    ("reader", "content", "message"),
    [
        ("boxes", 'topic,x0,y0,z0,x1,y1,z1\nt,0,0,0,1,2,"1,024"', "line 2: '1,024' .* decimals or thousands"),
        ("boxes", "topic;i0;j0;k0;i1;j1;k1\nt;0;0;0;1;2;1.024", "line 2: '1.024' .* decimals or thousands"),
        ("labels", 'name,label\ncortex,"1,002"', "line 2: '1,002' may be one label"),
        ("labels", "name;label\ncortex;1.000", "line 2: '1.000' may be one label"),
        ("features", "image\ta\nx\t1,024", "line 2, column a: '1,024' .* decimals or thousands"),
        ("TREC run", "8 Q0 a 1 1,024 t\n8 Q0 b 2 512 t", "line 1: the score of a .* '1,024'"),
        ("TREC run", "8,Q0,a,1,2,t\n8,Q0,b,2,0,5,t", "line 2: 't' stands in a column that has no name"),
    ],
)
def test_a_number_that_can_be_read_in_two_ways_is_refused(reader, content, message):
    with pytest.raises(InputError, match=f"t.csv, {message}"):
        read(reader, content)


def test_three_columns_with_decimal_commas_hold_scores_and_not_ranks():
    assert read("TREC run", "007 é 1,5\n007 b 2,5\n007 c 0,5\n8 01 3\n") == {"007": 0.5, "8": 1}


def test_ids_in_memory_match_a_files_whatever_their_accents():
    qrels = write("qrels", f"1 0 {APART} 1\n")
    assert fairmark.score_retrieval(qrels, {"1": {APART: 1.0}}, metrics="map").value("map") == 1


def test_an_image_that_json_gives_twice_is_refused():
    with pytest.raises(InputError, match=r"'a\.jpg' is a key twice"):
        read("collection", '{"b.jpg": [], "a.jpg": ["sky"], "a.jpg": ["sea"]}', "t.json")


def test_a_box_whose_number_a_comma_has_cut_is_not_read_askew():
    (fault,) = read("boxes", "topic,x0,y0,z0,x1,y1,z1\nt,0,5,0,0,1,2,3").values()
    assert "line 2: '3' stands in a column that has no name" in fault.cause
