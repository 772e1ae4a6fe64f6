"""Reads and writes params.yaml. A preset is only a set of values, and `standard` gives every default."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML, YAMLError

from leafscout.errors import LeafscoutError
from leafscout.installation import PACKAGE, template_file
from leafscout.params import Params

# Each preset's files, which are changes to the repository's own params.yaml.
PRESETS = {"quick": (), "standard": ("standard",), "paper": ("standard", "paper")}


def parse_yaml(text: str | bytes, source: object, keep_comments: bool = False) -> Any:
    try:
        return YAML(typ="rt" if keep_comments else "safe").load(text)
    except (YAMLError, RecursionError) as error:
        raise LeafscoutError(f"{source} is not valid YAML: {error}") from None


def yaml_text(values: Any) -> str:
    writer, stream = YAML(), io.StringIO()
    writer.width = 200
    writer.default_flow_style = None
    writer.indent(sequence=4, offset=2)
    writer.representer.add_representer(type(None), lambda to, _: to.represent_scalar("tag:yaml.org,2002:null", "null"))
    writer.dump(values, stream)
    return stream.getvalue()


def _merge(values: Any, changes: dict[str, Any]) -> None:
    for key, change in changes.items():
        if isinstance(change, dict) and isinstance(values.get(key), dict) and values[key]:
            _merge(values[key], change)
        else:
            values[key] = change


def flattened(values: dict[str, Any], separator: str = ".", prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value under its whole key. `labels.map` is one value."""
    for key, value in values.items():
        if isinstance(value, dict) and key != "map":
            yield from flattened(value, separator, f"{prefix}{key}{separator}")
        else:
            yield f"{prefix}{key}", value


def _changes(setting: str) -> dict[str, Any]:
    key, equals, text = setting.partition("=")
    if not equals:
        raise LeafscoutError(f"--set {setting}: expected KEY=VALUE, as in --set masks.symptom=255")
    change = parse_yaml(text, f"the value of {key}")
    for part in reversed(key.strip().split(".")):
        change = {part: change}
    return change


def preset_values(preset: str = "standard", keep_comments: bool = True) -> Any:
    """Every key."""
    if preset not in PRESETS:
        raise LeafscoutError(f"there is no preset `{preset}`; choose from {', '.join(PRESETS)}")
    values = parse_yaml(template_file("params.yaml").read_bytes(), "params.yaml", keep_comments)
    for name in PRESETS[preset]:
        _merge(values, parse_yaml((PACKAGE / "presets" / f"{name}.yaml").read_bytes(), name))
    return values


def fill_in(values: Any, defaults: Any) -> list[str]:
    """Give `values` the keys that it lacks, and return their names."""
    added = []
    for position, (key, default) in enumerate(defaults.items()):
        if key not in values:
            values.insert(position, key, default)
            if key in defaults.ca.items:
                values.ca.items[key] = defaults.ca.items[key]
            added.append(key)
        elif default and isinstance(default, dict) and isinstance(values[key], dict):
            added += [f"{key}.{name}" for name in fill_in(values[key], default)]
    return added


def _faults(error: ValidationError) -> str:
    causes: dict[str, str] = {}
    for fault in error.errors():
        # A union reports once for each of its branches, under a name that is no key.
        key = ".".join(str(part) for part in fault["loc"] if not {"[", "-"} & set(str(part)))
        found = "" if isinstance(fault["input"], dict) else f", not {fault['input']!r}"
        causes.setdefault(key, "unknown key" if fault["type"] == "extra_forbidden" else fault["msg"] + found)
    return "".join(f"\n  {key}: {cause}" for key, cause in causes.items())


def given_values(text: str | bytes, source: object, keep_comments: bool = False) -> Any:
    given = parse_yaml(text, source, keep_comments)
    if not isinstance(given, dict):
        raise LeafscoutError(f"{source} holds no settings, such as `seed: 0`; `git checkout params.yaml` restores it")
    return given


def parse_params(text: str | bytes, source: object = "params.yaml") -> Params:
    values = preset_values(keep_comments=False)
    _merge(values, given_values(text, source))
    try:
        return Params.model_validate(values)
    except ValidationError as error:
        raise LeafscoutError(f"{source}:{_faults(error)}") from None


def params_text(preset: str = "standard", settings: Sequence[str] = (), base: Path | None = None) -> str:
    """params.yaml with its comments: a preset, or the file `base`, with KEY=VALUE settings on top."""
    values = given_values(base.read_bytes(), base, keep_comments=True) if base else preset_values(preset)
    for setting in settings:
        _merge(values, _changes(setting))
    text = yaml_text(values)
    parse_params(text, "the settings")
    return text


def read_params(path: Path) -> Params:
    return parse_params(path.read_bytes(), path.name)
