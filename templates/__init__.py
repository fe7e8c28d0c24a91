"""The Jinja templates for generated C, installed as `gpuspv.templates`."""

import os

DIRECTORY = os.path.dirname(__file__)
