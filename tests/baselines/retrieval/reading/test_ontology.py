import gzip

import pytest

from fairmark import InputError
from fairmark.baselines.retrieval.reading.ontology_files import read_ontology
from fairmark.core.limits import MAX_DEPTH
from tests.support import write

OWL = """<?xml version="1.0"?>
<!DOCTYPE rdf:RDF [<!ENTITY rid "http://radlex.org/RID/">]>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:rdfs="http://www.w3.org/2000/01/rdf-schema#"
  xmlns:owl="http://www.w3.org/2002/07/owl#" xmlns:RID="http://radlex.org/RID/">
<owl:ObjectProperty rdf:about="&rid;Part_Of"><rdfs:label>part of</rdfs:label></owl:ObjectProperty>
<owl:Class rdf:about="&rid;RID1"><rdfs:label>organ</rdfs:label>
  <rdfs:subClassOf rdf:resource="http://www.w3.org/2002/07/owl#Thing"/></owl:Class>
<owl:Class rdf:about="&rid;RID2"><rdfs:subClassOf rdf:resource="&rid;RID1"/>
  <rdfs:subClassOf><owl:Restriction><owl:someValuesFrom rdf:resource="&rid;RID3"/></owl:Restriction></rdfs:subClassOf>
</owl:Class>
<owl:Class rdf:about="&rid;RID3"><RID:Preferred_name>lobe, left</RID:Preferred_name>
  <rdfs:subClassOf><owl:Class rdf:about="&rid;RID2"/></rdfs:subClassOf></owl:Class>
<rdf:Description rdf:about="&rid;RID2"><RID:Preferred_name>Liver</RID:Preferred_name></rdf:Description>
</rdf:RDF>"""
PLAIN = 'id,name,parents\nRID1,organ,\nRID2,liver,RID1\nRID3,"lobe, left",RID2\n'
FORMS = {
    "plain.csv": PLAIN,
    "packed.csv.gz": gzip.compress(PLAIN.encode()),
    "excel.csv": "ID;Name;Parent\r\nRID1;organ;\r\nRID2;liver;RID1\r\nRID3;lobe, left;RID2\r\n".encode("utf-16"),
    "headless.csv": 'organ,RID1,\nliver,RID2,RID1\n"lobe, left",RID3,RID2\n',
    "remote.csv": 'id,term,term_parents\nRID1,organ,\nRID2,liver,organ\nRID3,"lobe, left",organ | liver\n',
    "bioportal.csv": PLAIN.replace("id,name", "Class ID,Preferred Label").replace("RID", "http://radlex.org/RID/RID"),
    "radlex.owl": OWL,
}


def read(text, name="terms.csv"):
    ontology, problems = read_ontology(write(name, text))
    parents = {
        id: [ontology.ids[own] for own in above] for id, above in zip(ontology.ids, ontology.parents, strict=True)
    }
    return ontology, parents, " ".join(map(str, problems))


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_terms(name):
    ontology, parents, problems = read(FORMS[name], name)
    assert (parents, problems) == ({"RID1": [], "RID2": ["RID1"], "RID3": ["RID2"]}, "")
    assert [ontology.find(text) for text in ("LIVER", "rid2", "2", "lobe,  left")] == [[1], [1], [1], [2]]
    assert ontology.above(2) == {2: 0, 1: 1, 0: 2}


def test_cycles_and_missing_parents_are_reported_and_the_rest_stands():
    _, parents, problems = read("id,parents\na,c\nb,a\nc,b|lost\nd,d|a\n")
    assert parents == {"a": [], "b": ["a"], "c": ["b", "lost"], "d": ["a"], "lost": []}
    assert "2 cycles of terms that are their own ancestors: (a, b and c) and (d)" in problems
    assert "1 parent that it does not list: lost" in problems


def test_a_name_wins_over_a_synonym_and_may_be_ambiguous():
    ontology = read("id,name,parents,synonyms\n1,cyst,,sac\n2,sac,,\n3,head,,\n4,head,,caput|top\n")[0]
    assert [ontology.find(text) for text in ("sac", "head", "top")] == [[1], [2, 3], [3]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2\n", "no column of parents"),
        ("@prefix owl: <x> .", "syntax that fairmark cannot read"),
        (OWL[:-20], "not well-formed"),
        (OWL.replace('"http://radlex.org/RID/">]', '"&a;&a;">]'), "defines entities"),
        ("id,parents\n" + "".join(f"t{n + 1},t{n}\n" for n in range(MAX_DEPTH + 1)), "links deep"),
    ],
    ids=["table", "turtle", "cut", "entities", "deep"],
)
def test_what_is_no_ontology_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize("text", ["Liver.", "\uff4c\uff49\uff56\uff45\uff52", "RID2."])
def test_a_full_stop_or_full_width_letters_make_no_other_term(text):
    ontology, _ = read_ontology(write("o.csv", "id,name,parent\nRID1,organ,\nRID2,liver,RID1\n"))
    assert ontology.find(text) == [1]
