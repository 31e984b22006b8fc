"""Properties of the kubelet's spec that hold for any input."""

import json

from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Problems
from ansible_collections.boatyard.kube.plugins.module_utils._base.options import fields_of, read_options
from ansible_collections.boatyard.kube.plugins.module_utils._kubelet import protected, schema
from ansible_collections.boatyard.kube.plugins.module_utils._kubelet.spec import Placement, Request, render
from ansible_collections.boatyard.kube.plugins.module_utils._kubelet.versions import tables
from hypothesis import given, settings
from hypothesis import strategies as st

WORDS = ["1Gi", "5%", "30s", "2d", "0", "true", "/a", "10.0.0.1", "10.0.0.0/8", "a=b", "memory.available<1Gi", "none"]
KEYS = ["memory.available", "cpu", "key", "effect", "destination", "source", "type", "options", "providers", "limits"]
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.sampled_from(WORDS)
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
    max_leaves=5,
)
VERSIONS = st.sampled_from([f"1.{minor}.0" for minor in range(31, 38)])
CONFIGS = st.dictionaries(st.sampled_from([*schema.FIELDS, *protected.PROTECTED]), VALUES, max_size=2)
ARGS = st.dictionaries(st.sampled_from(list(tables.flags(31))), SCALARS, max_size=2)
OPTIONS = st.dictionaries(st.sampled_from([field.name for field in fields_of(Request)]), VALUES, max_size=2)


def outcome(**options):
    """Returns the spec, or the list of problems."""
    problems = Problems()
    request = read_options(Request, options, problems)
    with problems.about():
        rendered = render(request, Placement())
    return problems.found or rendered


def backwards(value):
    return {key: backwards(value[key]) for key in reversed(value)} if isinstance(value, dict) else value


@settings(max_examples=300)
@given(VERSIONS, CONFIGS, ARGS)
def test_settings_are_refused_or_leave_the_protected_fields_alone(version, config, args):
    result, plain = outcome(version=version, extra_config=config, extra_args=args), outcome(version=version)
    if isinstance(result, list):
        assert all(problem.startswith(("extra_config: ", "extra_args: ")) for problem in result)
    else:
        assert all(result["config"].get(key) == plain["config"].get(key) for key in protected.PROTECTED)
        assert set(plain["args"]) <= set(result["args"])
        assert json.loads(json.dumps(result, allow_nan=False)) == result


@settings(max_examples=300)
@given(OPTIONS)
def test_any_value_of_any_option_gives_a_spec_or_names_an_option(options):
    result = outcome(**{"version": "1.34.3", **options})
    if isinstance(result, list):
        assert {problem.partition(":")[0] for problem in result} <= {field.name for field in fields_of(Request)}
    else:
        assert len(result) == 6


@given(VERSIONS, CONFIGS, ARGS)
def test_the_order_of_keys_does_not_matter(version, config, args):
    first = outcome(version=version, extra_config=config, extra_args=args)
    second = outcome(version=version, extra_config=backwards(config), extra_args=backwards(args))
    assert len(first) == len(second) if isinstance(first, list) else json.dumps(first) == json.dumps(second)


@given(VERSIONS, CONFIGS)
def test_a_rendered_config_renders_to_itself(version, config):
    result = outcome(version=version, extra_config=config)
    rendered = (outcome(version=version) if isinstance(result, list) else result)["config"]
    again = {key: rendered.get(key) for key in schema.FIELDS}
    assert outcome(version=version, extra_config=again)["config"] == rendered
