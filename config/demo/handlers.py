"""Workers find the demo's handlers and schedules through this module."""

from . import modules

modules()
