"""The converter that the nodes share with recordings."""

from poise.wire.convert import Converter as Converter
