"""The XML under URDF, osim and OpenSim's setup files."""

from limbwork.formats._xml._element import Element
