"""YAML and JSON files, checked against a schema."""

from limbwork.formats.config._schema import Section, check_version, load_config
from limbwork.formats.config._yaml import parse_yaml
