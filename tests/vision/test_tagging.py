import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageEnhance

from sightword.models import default_tagger
from sightword.vision.encoders.preprocessing import squash
from sightword.vision.features.signature import same_picture, signature
from sightword.vision.tagging.lexicon import Keyword, Lexicon
from sightword.vision.tagging.zero_shot import ZeroShotTagger
from tests.support.pictures import draw

WORDS = {  # each word's section and family
    "dog": ("animals", "dog"),
    "beagle": ("animals", "dog"),
    "poodle": ("animals", "dog"),
    "ape": ("primates", "ape"),
    "person": ("people", "person"),
    "sofa": ("objects", "sofa"),
    "couch": ("objects", "couch"),
    "beach": ("places", "beach"),
    "nothing": ("nothing", "nothing"),
} | {f"word {number}": ("food", f"word {number}") for number in range(200)}
NAMES = list(WORDS)
VECTORS = np.eye(len(WORDS), dtype=np.float32)
VECTORS[NAMES.index("couch"), NAMES.index("sofa")] = 0.9  # the two mean much the same
KEYWORDS = [Keyword(name, name, section, NAMES.index(family)) for name, (section, family) in WORDS.items()]
TAGGER = ZeroShotTagger(Lexicon(KEYWORDS, VECTORS, logit_scale=1))


def tags(top=None, **logits):
    image = np.linalg.solve(VECTORS, [logits.get(name, 0) for name in NAMES]).astype(np.float32)
    return [name for name, _ in TAGGER.predict(image[None], top)[0]]


def test_unrelated_words_that_fit_are_all_given_best_first():
    assert tags(dog=13, beach=12, sofa=5) == ["dog", "beach"]


def test_weak_evidence_or_a_blank_picture_gives_no_word():
    assert tags(dog=7) == tags(dog=11, nothing=12) == []


def test_a_kind_brings_its_family_and_a_toss_up_leaves_the_family_alone():
    assert tags(beagle=14, poodle=9) == ["dog", "beagle"]
    assert tags(beagle=14, poodle=13.9) == ["dog"]


@given(st.floats(5, 18), st.floats(5, 18))
def test_near_synonyms_are_never_given_together(sofa, couch):
    assert not {"sofa", "couch"} <= set(tags(sofa=sofa, couch=couch))


@given(st.floats(8, 16), st.floats(-3, 4.9), st.sampled_from([None, 20]))
def test_a_picture_that_may_show_a_person_is_never_given_a_primate(person, lead, top):
    assert "ape" not in tags(top, person=person, ape=person + lead)


def test_an_animal_is_given_only_when_it_is_clearer_than_a_person():
    assert (tags(person=13, dog=13), tags(person=12, dog=14), tags(person=6, ape=14)) == (
        ["person"],
        ["dog", "person"],
        ["ape"],
    )


def test_the_list_has_about_2000_distinct_words_and_none_that_judges_a_person():
    names = [keyword.name for keyword in default_tagger.keywords() if keyword.name]
    assert 1900 < len(names) == len(set(names)) < 2100
    sensitive = """man woman boy girl bride groom asian african caucasian indian arab muslim christian jewish hindu
        buddhist priest nun monk rabbi hijab turban prayer gay pregnant disabled wheelchair crutch obese
        patient elderly homeless prisoner protest nude"""
    assert not {word for name in names for word in name.split()} & set(sensitive.split())


@pytest.mark.parametrize("seed", range(10))
def test_a_signature_survives_edits_and_tells_pictures_apart(seed):
    def of(picture):
        return signature(squash(picture, 224))

    original = draw(seed)
    edits = [original.resize((48, 32)), original.transpose(Image.Transpose.TRANSVERSE)]
    assert all(
        same_picture(of(original), of(edit)) for edit in [*edits, ImageEnhance.Brightness(original).enhance(0.8)]
    )
    assert not any(same_picture(of(original), of(draw(other))) for other in range(10, 30))
    assert not same_picture(of(Image.new("RGB", (9, 9), "red")), of(Image.new("RGB", (9, 9), "blue")))
