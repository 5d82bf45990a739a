"""YAML, JSON and TOML files, checked against a schema."""

from limbwork.formats.config._schema import Section, check_config, check_version, load_config
from limbwork.formats.config._toml import load_toml
from limbwork.formats.config._write import write_yaml
from limbwork.formats.config._yaml import parse_yaml
