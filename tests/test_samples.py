"""Every sample gives the plain loop's bytes on every target, with no record interpreted."""

import pytest

from differential import SAMPLES, agree

INPUTS = {
    "word_count": ["harbour.txt"],
    "histogram": ["sunset.bmp"],
    "linear_regression": ["points.bin"],
    "distributed_sort": ["keys.npy"],
    "grep": ["access.log"],
    "log_bytes": ["access.log"],
    "sales_mean": ["sales.csv"],
    "event_tags": ["events.jsonl"],
    "bigrams": ["harbour.txt"],
    "inverted_index": ["harbour.txt", "tide.txt"],
    "join": ["customers.tsv", "orders.tsv"],
    "top_k": ["access.log"],
    "matrix_multiply": ["matrices.txt"],
    "pca_covariance": ["vectors.npy"],
    "kmeans_step": ["vectors.npy"],
}
TARGETS = [
    pytest.param({"target": "cell", "spes": 1}, id="cell-1"),
    pytest.param({"target": "cell", "spes": 6}, id="cell-6"),
    pytest.param({"target": "native", "workers": 1}, id="native-1"),
    pytest.param({"target": "native", "workers": 2}, id="native-2"),
]
TEXTS = {
    "accents": "Été à Zürich ÉTÉ İstanbul ΟΔΟΣ οδος straße\n" * 40,
    "cjk": "東京 大阪　東京\n서울 東京\n" * 40,
    "crlf": "one two\r\ntwo\rthree\r\n\r\n",
    "long words": f"{'x' * 1000} {'x' * 999}y {'É' * 500}\n{'X' * 1000} {'x' * 15} {'x' * 16}\n"
    * 30,
    "no final line end": "a b\nb c",
    "empty": "",
}


@pytest.mark.parametrize("settings", TARGETS)
@pytest.mark.parametrize("name", INPUTS)
def test_sample(name, settings):
    inputs = [SAMPLES / "data" / file for file in INPUTS[name]]
    seen = agree(SAMPLES / f"{name}.py", *inputs, **settings)
    assert seen.pairs
    assert seen.stats["records"]["compiled"] > 0


@pytest.mark.parametrize("settings", TARGETS)
@pytest.mark.parametrize("text", TEXTS)
def test_word_count_of_awkward_text(text, settings):
    seen = agree(SAMPLES / "word_count.py", TEXTS[text].encode(), **settings)
    assert sum(count for _, count in seen.pairs) == len(TEXTS[text].split())
