import pytest
import yaml
from ansible_collections.boatyard.kube.plugins.module_utils._base import addresses, codec, flags, toml, values, versions
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import InvalidInput
from hypothesis import given
from hypothesis import strategies as st

from tests import toml_reader
from tests.leaks import assert_hidden

PEM = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"


@pytest.mark.parametrize(
    ("read", "written", "meant"),
    [
        (values.boolean, " False ", False),
        (values.boolean, "yes", True),
        (values.integer, "5", 5),
        (values.items, "a, b\r\nc,", ["a", "b", "c"]),
        (values.items, '["a,b"]', ["a,b"]),
        (values.items, '{"a": 1, "b": 2}', [{"a": 1, "b": 2}]),
        (values.items, "[a, b]", ["a", "b"]),
        (values.items, "['a', 'b']", ["a", "b"]),
        (values.items, "['a,b', \"c\", it's]", ["a,b", "c", "it's"]),
        (values.items, "[fd00::1]", ["[fd00::1]"]),
        (values.mapping, '\ufeff{"a": 1}\r\n', {"a": 1}),
        (flags.read_extra_args, {"emulated-version": 1.33}, {"emulated-version": ["1.33"]}),
        (flags.read_extra_args, "--v=2 --node-labels=a=b,c=d", {"v": ["2"], "node-labels": ["a=b,c=d"]}),
        (flags.read_extra_args, {"goaway-chance": 0.001}, {"goaway-chance": ["0.001"]}),
        (values.pairs, ["A=true", "B = x=y"], {"A": "true", "B": "x=y"}),
        (values.duration, "1h30m", 5400),
        (values.pem, "\ufeff  " + PEM.replace("\n", "\r\n  "), PEM),
        (values.pem, f"\ufeff{PEM}\ufeff{PEM}", PEM * 2),
        (values.pem, PEM.strip() * 2, PEM * 2),
        (values.pem, PEM.replace("\n", " "), PEM),
        (versions.version, "v1.34.3", versions.Version(1, 34, 3)),
        (addresses.api_url, "api.example.org", "https://api.example.org:6443"),
        (addresses.api_url, "api.example.org/", "https://api.example.org:6443"),
        (addresses.api_url, "fd00::1", "https://[fd00::1]:6443"),
        (addresses.api_url, "[fd00::1]:443", "https://[fd00::1]:443"),
        (addresses.api_url, "https://api.example.org/", "https://api.example.org"),
        (addresses.name_or_address, "*.Example.ORG.", "*.example.org"),
    ],
)
def test_ordinary_variations_give_the_clean_value(read, written, meant):
    assert read(written) == meant


@pytest.mark.parametrize(
    ("read", "written", "message"),
    [
        (versions.version, 1.3, "quote it"),
        (versions.version, "1.34", "all three numbers"),
        (versions.kubernetes_version, "1.30.9", "too old"),
        (values.boolean, "maybe", "neither true nor false"),
        (values.integer, True, "not a whole number"),
        (values.absolute_path, "etc/x", "not an absolute path"),
        (values.pem, "AAAA", "not PEM"),
        (addresses.network, "10.0.0.1/8", "did you mean 10.0.0.0/8"),
        (addresses.api_url, "http://api", "must use https"),
        (flags.read_extra_args, {"emulated-version": 1.30}, "quote it"),
        (flags.read_extra_args, {"a b": 1}, "not a flag's name"),
    ],
)
def test_bad_values_name_their_cause(read, written, message):
    with pytest.raises(InvalidInput, match=message):
        read(written)


def test_a_bad_url_is_reported_without_its_password():
    with pytest.raises(InvalidInput) as error:
        addresses.url("ftp://me:hunter2@proxy")
    assert_hidden(str(error.value), "hunter2")


def test_nesting_has_a_limit():
    endless = []
    endless.append(endless)
    with pytest.raises(InvalidInput, match="deeper than 32"):
        values.plain(endless)


def test_extra_flags_replace_repeat_and_remove():
    extra = flags.read_extra_args({"--a": [1, "x y"], "b": None, "c_d": False, "e": ""})
    assert flags.render({"a": 0, "b": 1, "unset": "", "z": True}, extra) == [
        "--a=1",
        "--a=x y",
        "--c-d=false",
        "--e=",
        "--z=true",
    ]


DOCUMENTS = st.dictionaries(
    st.text(),
    st.recursive(
        st.text() | st.booleans() | st.integers(-(2**40), 2**40),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
        max_leaves=8,
    ),
    max_size=4,
)


@given(DOCUMENTS)
def test_any_text_survives_toml(document):
    assert toml_reader.loads(toml.dumps(document)) == document


@given(st.text() | st.text("\x7f\x85\x9f\u2028\ufeff\uffff\U0001f600 a"))
def test_any_text_survives_a_yaml_reader(text):
    assert yaml.safe_load(codec.document({"key": text})) == {"key": text}
